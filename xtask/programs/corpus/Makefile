# The benchmark corpus, as `cargo xtask corpus` builds it in the current directory. Run N of the
# workload uses seed N. LLVM's tools make every file, so that ours have no say in their own inputs.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.SECONDARY:

SQLITE_CRATE := 0.41.0
ROUNDS := 100
RUNS := 01 02 03 04
INSTRUMENTED_RUNS := $(shell seq -w 32)

tracer := . "$(PROGRAMS)/tracer/functions.sh"
sqlite := .build/vendor/libsqlite3-sys/sqlite3
libraries := libLLVM libclang-cpp

all: $(INSTRUMENTED_RUNS:%=sqlite/fdata/%.fdata) \
	$(foreach set,yaml yaml-probes,$(RUNS:%=sqlite/$(set)/%.yaml)) \
	$(foreach set,line probe cs,$(RUNS:%=sqlite/$(set)/%.prof)) \
	sqlite/perfscript/01.lbr.perfscript sqlite/perfscript/01.stack.perfscript \
	$(libraries:%=llvm/lists/%.txt) $(libraries:%=llvm/lists/%.prof)

$(shell mkdir -p .build llvm/lists sqlite/{fdata,yaml,yaml-probes,line,probe,cs,perfscript})

# Programs

$(sqlite)/sqlite3.c:
	printf '%s\n' '[workspace]' '[package]' 'name = "sources"' 'edition = "2024"' '[lib]' 'path = "none"' \
		'[dependencies]' 'libsqlite3-sys = "=$(SQLITE_CRATE)"' >.build/Cargo.toml
	cd .build && "$(CARGO)" vendor --quiet --respect-source-config >/dev/null

sqlite/sqlite-probe: flags := -fpseudo-probe-for-profiling
sqlite/sqlite-line: flags := -fdebug-info-for-profiling -no-pie
sqlite/sqlite-probe sqlite/sqlite-line: $(sqlite)/sqlite3.c
	"$(LLVM)/clang" -O2 -g -w -funique-internal-linkage-names -fno-omit-frame-pointer $(flags) \
		-DSQLITE_ENABLE_FTS5 -DSQLITE_ENABLE_RTREE -I$(sqlite) $< "$(PROGRAMS)/corpus/sqlwork.c" \
		-fuse-ld=lld -Wl,--emit-relocs,-znow,--build-id -lm -o $@

# BOLT's profiles

bolt = timeout -s KILL 300 "$(LLVM)/llvm-bolt" sqlite/sqlite-probe >.build/$(subst /,-,$@).log 2>&1

.build/instrumented: sqlite/sqlite-probe
	$(bolt) -instrument --instrumentation-file=run.fdata -o $@

sqlite/fdata/%.fdata: .build/instrumented
	mkdir -p .build/run-$* && cd .build/run-$* && ../instrumented $* 20 >/dev/null
	mv .build/run-$*/run.fdata $@

sqlite/yaml/%.yaml: sqlite/fdata/%.fdata
	$(bolt) -data $< -w $@ -o /dev/null

# Without the second option, llvm-bolt 22 corrupts its heap.
sqlite/yaml-probes/%.yaml: sqlite/fdata/%.fdata
	$(bolt) -data $< -w $@ -o /dev/null --profile-write-pseudo-probes --stale-matching-with-pseudo-probes

# Branch stacks

.build/tracer/default.supp:
	$(tracer); cd .build; build_tracer

trace = $(tracer); cd .build; trace ../$@ --period=2503 --seed=$$((10\#$*)) $1 ../$< $* $(ROUNDS) >/dev/null

sqlite/perfscript/%.stack.perfscript: sqlite/sqlite-probe .build/tracer/default.supp
	$(call trace,--stack=yes)

sqlite/perfscript/%.lbr.perfscript: sqlite/perfscript/%.stack.perfscript
	$(tracer); drop_stacks <$< >$@

sqlite/perfscript/line-%.perfscript: sqlite/sqlite-line .build/tracer/default.supp
	$(call trace)

# Sample profiles

profgen = "$(LLVM)/llvm-profgen" --perfscript=$< -o $@ 2>.build/$(subst /,-,$@).log

sqlite/line/%.prof: sqlite/perfscript/line-%.perfscript
	$(profgen) --binary=sqlite/sqlite-line --populate-profile-symbol-list

sqlite/probe/%.prof: sqlite/perfscript/%.lbr.perfscript
	$(profgen) --binary=sqlite/sqlite-probe

sqlite/cs/%.prof: sqlite/perfscript/%.stack.perfscript
	$(profgen) --binary=sqlite/sqlite-probe --csspgo-preinliner=0 --gen-cs-nested-profile=0

# Symbol lists: the functions that LLVM's own libraries export

llvm/lists/%.txt:
	"$(LLVM)/llvm-nm" --dynamic --defined-only --no-sort "$$(ls "$(LLVM)"/../lib/$*.so.22* | head -n 1)" | \
		awk '$$2 ~ /[TW]/ { sub(/@.*/, "", $$3); print $$3 }' >$@

.build/least.prof:
	printf 'main:1:1\n 1: 1\n' >$@

llvm/lists/%.prof: llvm/lists/%.txt .build/least.prof
	"$(LLVM)/llvm-profdata" merge --sample --extbinary --prof-sym-list=$< .build/least.prof -o $@
