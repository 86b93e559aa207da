# Merges each directory of runs/ into a part, and the parts into a total.
MERGE = merge-fdata
parts := $(patsubst runs/%/,parts/%,$(wildcard runs/*/))

total: $(parts) runs
	$(MERGE) $(parts) -o $@

.SECONDEXPANSION:
parts/%: runs/% $$(wildcard runs/%/*)
	@mkdir -p parts
	$(MERGE) -j1 $< -o $@
