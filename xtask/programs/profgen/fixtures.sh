# Writes the files of tests/fixtures/profgen to out/, and those of docs/examples/profgen to examples/.

small=(-O2 -gline-tables-only -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fuse-ld=lld
    -Wl,--build-id -ffile-prefix-map="$PWD=.")
cp "$PROGRAMS/profgen/calls.c" "$PROGRAMS/../../docs/examples/pgo/app.c" .
echo 'unsigned run_calls(unsigned); int main() { return run_calls(24) == 1; }' >main.c
build_tracer

# last_samples COUNT keeps the program's mapping and the last samples, which are not the loader's.
last_samples() {
    tac | awk -v count="$1" '/^ 0x/ { seen++ } / \/app\// || (seen <= count && !/^PERF/)' | tac
}

for name in lines probes; do
    "$LLVM/clang" "${small[@]}" "${!name}" main.c calls.c -o out/$name
    trace script --stack=yes --period=211 out/$name
    # Without _start, whose counts llvm-profgen drops for having no DWARF.
    last_samples 150 <script | tac | sed '/^ 0x/{n;d}' | tac >stacks
    gzip -9n <stacks >out/$name.stacks.gz
    by_llvm() {
        "$LLVM/llvm-profgen" --binary=out/$name --perfscript=stacks --format=text -o "$@" 2>llvm.log
    }
    by_llvm out/$name.flat --ignore-stack-samples
    by_llvm out/$name.contexts $full_contexts --csprof-merge-cold-context=0
    by_llvm out/$name.merged $full_contexts
    by_llvm out/$name.nested
done

"$LLVM/clang" "${small[@]}" $lines -Wl,--emit-relocs app.c -o examples/app
"$LLVM/llvm-bolt" examples/app -instrument -instrumentation-file="$PWD/examples/app.fdata" -o instrumented
./instrumented
trace script --stack=yes --period=4999 examples/app
last_samples 12 <script >examples/app.stacks
drop_stacks <examples/app.stacks >examples/app.script

# The same branches twice: from the binary as it was, and from what BOLT made of it.
"$LLVM/llvm-bolt" examples/app -data examples/app.fdata -o app.bolted --enable-bat \
    --reorder-blocks=ext-tsp --reorder-functions=cdsort --split-functions --split-all-cold
for pair in examples/app:sampled app.bolted:bolted; do
    trace script --period=31 "./${pair%:*}"
    aggregate <script >aggregated
    "$LLVM/perf2bolt" "${pair%:*}" --pa -p aggregated -o "out/${pair#*:}.fdata"
done
