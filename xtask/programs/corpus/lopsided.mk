# Made-up profiles of extreme shapes, as `cargo xtask corpus --lopsided` builds them in the current
# directory. lopsided.awk explains the settings.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c

huge-function := inputs=2 functions=1 records=1000000
tiny-functions := inputs=2 functions=1000000 records=1
long-names := inputs=2 functions=200 records=8 padding=65536
deep-inlining := inputs=2 functions=100 records=1 depth=1000
many-inputs := inputs=12000 functions=10 records=8

shapes := huge-function tiny-functions long-names deep-inlining many-inputs

all: $(shapes:%=%/.done)

%/.done:
	mkdir -p $* && cd $* && awk $($*:%=-v %) -f "$(PROGRAMS)/corpus/lopsided.awk"
	for file in $*/line/0[12].prof; do \
		"$(LLVM)/llvm-profdata" merge --sample --extbinary $$file -o $*/binary; mv $*/binary $$file; done
	touch $@
