# Merges each entry of runs/ that is not empty into a part, and the parts into a total.
MERGE = merge-fdata
parts := $(patsubst runs/%,parts/%,$(shell find runs/ -mindepth 1 -maxdepth 1 ! -empty))

total: $(parts) runs
	$(MERGE) $(parts) -o $@

.SECONDEXPANSION:
parts/%: $$(shell find -L runs/$$*)
	@mkdir -p parts
	$(MERGE) -j1 runs/$* -o $@
