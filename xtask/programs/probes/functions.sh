# Shell functions that build the program in this directory, and ask LLVM about it.

bare="-nostdlib -static -Wl,-e,main -Wl,--image-base=0x200000"

# build OUTPUT [FLAG...] compiles with $CLANG into OUTPUT.d/, and links.
# $EXTRA_SOURCE names one more file of this directory.
build() {
    local output=$1 sources=$PROGRAMS/probes side
    shift
    local compile=("${CLANG:-$LLVM/clang}" -O2 -g -w -fpseudo-probe-for-profiling
        -ffile-prefix-map="$sources=." -ffile-prefix-map="$PWD=." "$@")
    mkdir "$output.d"
    "${compile[@]}" -c "$sources/main.c" -o "$output.d/1-main.o"
    for side in right left middle; do
        "${compile[@]}" -c "$sources/side.c" -DSIDE=$side -o "$output.d/2-$side.o"
    done
    "${compile[@]}" -std=c++20 -fno-exceptions -c "$sources/shapes.cpp" -o "$output.d/3-shapes.o"
    if [ -n "${EXTRA_SOURCE:-}" ]; then
        "${compile[@]}" -c "$sources/$EXTRA_SOURCE" -o "$output.d/4-extra.o"
    fi
    "$LLVM/clang++" -O2 -g -w -fpseudo-probe-for-profiling -fuse-ld=lld -Wl,--build-id \
        "$output".d/*.o "$@" -o "$output"
}

# listed_by_llvm BINARY prints ADDRESS [Probe]: ... for each probe that llvm-profgen shows.
listed_by_llvm() {
    "$LLVM/llvm-profgen" --binary="$1" --output=/dev/null --show-disassembly-only --show-pseudo-probe |
        awk '/^ \[Probe\]/ { held[count++] = $0 }
             /^ *[0-9a-f]+:\t/ { for (i = 0; i < count; i++) print $1 held[i]; count = 0 }'
}

# branches BINARY prints a pre-aggregated trace in which most direct branches are taken.
branches() {
    "$LLVM/llvm-objdump" -d --no-show-raw-insn -j .text -j .text.cold "$1" | awk '
        $2 ~ /^(j[a-z]+|callq?|bl?|b\.[a-z]+|[ct]bn?z)$/ && match($0, /0x[0-9a-f]+ </) && ++seen % 5 {
            print "B", substr($1, 1, length($1) - 1), substr($0, RSTART + 2, RLENGTH - 4), seen, 0
        }'
}

# bolt_yaml BINARY PROFILE NAME writes NAME.yaml, and NAME.probes.yaml with llvm-bolt's probes.
bolt_yaml() {
    local binary=$1 profile=$2 name=$3
    shift 3
    local bolt=(timeout -s KILL 120 "$LLVM/llvm-bolt" "$binary" -data "$profile" -o /dev/null "$@")
    "${bolt[@]}" -w "$name.yaml"
    # Without the second option, llvm-bolt 22 corrupts its heap.
    "${bolt[@]}" -w "$name.probes.yaml" --profile-write-pseudo-probes --stale-matching-with-pseudo-probes
}

# trace_fdata BINARY NAME writes made-up branches to NAME.trace, and as a profile to NAME.fdata.
trace_fdata() {
    branches "$1" >"$2.trace"
    timeout -s KILL 120 "$LLVM/perf2bolt" "$1" --pa -p "$2.trace" -o "$2.fdata"
}

# trace_yaml BINARY NAME also has perf2bolt write NAME.yaml and NAME.probes.yaml.
trace_yaml() {
    trace_fdata "$1" "$2"
    local perf2bolt=(timeout -s KILL 120 "$LLVM/perf2bolt" "$1" --pa -p "$2.trace")
    "${perf2bolt[@]}" -o "$2.yaml" --profile-format=yaml
    "${perf2bolt[@]}" -o "$2.probes.yaml" --profile-format=yaml --profile-write-pseudo-probes
}

# optimize BINARY PROFILE OUTPUT reorders and splits functions, and keeps a table back to BINARY.
optimize() {
    timeout -s KILL 120 "$LLVM/llvm-bolt" "$1" -data "$2" -o "$3" --enable-bat --update-debug-sections \
        --no-huge-pages --align-text=64 --use-gnu-stack \
        --reorder-blocks=ext-tsp --reorder-functions=cdsort --split-functions --split-all-cold
}
