# Puts the files of tests/fixtures/probes into out/. Its README says what each is for.

# keep BINARY... copies them without their DWARF.
keep() { for binary; do "$LLVM/llvm-objcopy" --strip-debug "$binary" "out/$binary"; done; }

# with_listing BINARY... keeps them, and the probes that llvm-profgen finds in them.
with_listing() { keep "$@"; for binary; do listed_by_llvm "$binary" >"out/$binary.probes"; done; }

build app $bare -Wl,--emit-relocs
build aarch64 $bare -Wl,--emit-relocs --target=aarch64-linux-gnu -mno-outline-atomics
build thumb $bare --target=thumbv7-linux-gnueabi -march=armv7ve
build folded $bare -flto=thin -ffunction-sections -Wl,--icf=all,--gc-sections -Wl,-u,shapes \
    -mllvm -enable-fs-discriminator -Wl,-mllvm,-enable-fs-discriminator
CLANG=clang-14 build clang14 $bare
trace_yaml app app
trace_yaml aarch64 aarch64
optimize app app.fdata bolted
trace_yaml bolted bolted
with_listing app aarch64 thumb folded clang14 bolted
cp app app.fdata {app,aarch64,bolted}{,.probes}.yaml out

build mips $bare --target=mips-linux-gnu -fno-pic -mno-abicalls
build zstd $bare '-Wl,--compress-sections=.pseudo_probe*=zstd'
build zlib $bare '-Wl,--compress-sections=.pseudo_probe*=zlib'
build statics $bare -DSAME_NAMES -fno-unique-internal-linkage-names -ffunction-sections \
    -Wl,--shuffle-sections='.text*=-1'
build outlined $bare -mllvm -hot-cold-split -mllvm -hotcoldsplit-threshold=-1
CLANG=clang-16 build split16 $bare -fbasic-block-sections=all
build shared -shared -fPIC -nostdlib
keep mips zstd zlib statics outlined split16

weak() { "$LLVM/clang" -O2 -g -ffile-prefix-map="$PROGRAMS/probes=." -ffile-prefix-map="$PWD=." -c "$PROGRAMS/probes/weak.c" "$@"; }
probes="-DPROBES -fpseudo-probe-for-profiling"
weak -o weak1.o -DWEAK $probes; weak -o weak2.o -DWEAK; weak -o weak3.o $probes; weak -o weak4.o
"$LLVM/clang" -fuse-ld=lld $bare weak[1-4].o -o out/overridden
"$LLVM/clang" -fuse-ld=lld $bare weak{4,3,2,1}.o -o out/overridden-first

cp app.d/1-main.o main.o
cp clang14.d/1-main.o main14.o
keep main.o main14.o
"$LLVM/llvm-objcopy" --only-keep-debug app out/app.debug
"$LLVM/llvm-objcopy" --strip-all --add-gnu-debuglink=out/app.debug app out/stripped
"$LLVM/llvm-objcopy" --strip-all '--keep-section=.pseudo_probe*' --wildcard \
    --keep-section=.pseudo_probe --keep-section=.pseudo_probe_desc shared out/dynsym-only
