# A release build with BOLT: `make -j app.opt` trains app.c on each workload and optimises it.

CC = clang
BOLT = llvm-bolt
WORKLOADS = 50 101 202

vpath app.c ../pgo

.DELETE_ON_ERROR:
.SECONDARY:

app: app.c
	$(CC) -O2 -Wl,--emit-relocs,-znow $< -o $@

# The path is relative, so each process writes into the directory that it runs in.
app.instrumented: app
	$(BOLT) $< -instrument -instrumentation-file=process -instrumentation-file-append-pid -o $@

# A workload's profiles are merged at once, so that they never all lie on disk together.
%.fdata: app.instrumented
	rm -rf $*.runs && mkdir $*.runs
	cd $*.runs && ../app.instrumented $* >/dev/null
	merge-fdata $*.runs -o $@
	rm -r $*.runs

app.profile: $(WORKLOADS:=.fdata)
	merge-fdata $^ -o $@

app.opt: app app.profile
	$(BOLT) app -data=app.profile -reorder-blocks=ext-tsp -reorder-functions=cdsort \
	    -split-functions -split-all-cold -o $@
