# Sample PGO in three ways. Each target is app.c, built with the profile of one run.
#
#   make app.bolt.opt    from BOLT's instrumentation, which needs no LBR
#   make app.lbr.opt     from branch records
#   make app.cs.opt      from branch records with call stacks: context-sensitive

CC = clang
BOLT = llvm-bolt
RECORD = perf record -b -e br_inst_retired.near_taken:uppp -o $@
RECORD_STACKS = $(RECORD) --call-graph fp

CFLAGS = -O2 -gline-tables-only -funique-internal-linkage-names
LINES = -fdebug-info-for-profiling
PROBES = -fpseudo-probe-for-profiling -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer

SHELL = bash
.SHELLFLAGS = -o pipefail -c
.DELETE_ON_ERROR:
.SECONDARY:

app: app.c
	$(CC) $(CFLAGS) $(LINES) -Wl,--emit-relocs $< -o $@

app.probes: app.c
	$(CC) $(CFLAGS) $(PROBES) $< -o $@

app.instrumented: app
	$(BOLT) $< -instrument -instrumentation-file=$(CURDIR)/runs/app -instrumentation-file-append-pid -o $@

app.bolt.prof: app app.instrumented
	rm -rf runs && mkdir runs
	./app.instrumented
	merge-fdata runs | profgen --binary=app --fdata=- -o $@

app.lbr.data: app
	$(RECORD) ./$<

app.lbr.prof: app app.lbr.data
	profgen --binary=app --perfdata=app.lbr.data -o $@

app.cs.data: app.probes
	$(RECORD_STACKS) ./$<

app.cs.prof: app.probes app.cs.data
	profgen --binary=app.probes --perfdata=app.cs.data -o $@

app.bolt.opt app.lbr.opt: app.%.opt: app.c app.%.prof
	$(CC) $(CFLAGS) $(LINES) -fprofile-sample-use=app.$*.prof $< -o $@

app.cs.opt: app.c app.cs.prof
	$(CC) $(CFLAGS) $(PROBES) -fprofile-sample-use=app.cs.prof $< -o $@
