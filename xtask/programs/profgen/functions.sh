# Shell functions that build and trace the programs in this directory, and compare profiles.

. "$PROGRAMS/tracer/functions.sh"

sources=("$PROGRAMS/profgen/work.cpp" -x c "$PROGRAMS/profgen/calls.c")
lines=-fdebug-info-for-profiling
probes=-fpseudo-probe-for-profiling
full_contexts="--csspgo-preinliner=0 --gen-cs-nested-profile=0"

# build [FLAG...] builds `app` with clang.
build() {
    "$LLVM/clang++" -O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fuse-ld=lld \
        "$@" "${sources[@]}" -o app
}

# record runs `app`, and writes the same samples to `stacks` and, without call stacks, to `branches`.
record() {
    [ -d tracer ] || build_tracer
    trace stacks --stack=yes --period=61 ./app
    drop_stacks <stacks >branches
}

# both OPTION... has each tool write text, to `ours` and `theirs`.
both() {
    profgen --format=text -o ours "$@"
    "$LLVM/llvm-profgen" --format=text -o theirs "$@" >llvm.log 2>&1 || { cat llvm.log; return 1; }
    [ "$(wc -l <theirs)" -gt 20 ] || { echo "next to nothing was sampled with: $*"; return 1; }
}

# same OPTION... fails unless the two texts are the same.
same() {
    both "$@"
    diff theirs ours | head -20 || { echo "with: $*"; return 1; }
}

# holds PATTERN fails unless our last text has it.
holds() {
    grep -qE -- "$1" ours || { echo "the profile lacks $1"; return 1; }
}

# line_counts PROFILE prints the inline path and the count of each line, sorted.
line_counts() {
    awk '{ depth = match($0, /[^ ]/) }
        $2 ~ /^[0-9]+$/ { print path[depth - 1] $1, $2; next }
        { sub(/(:[0-9]+)+$/, ""); path[depth] = path[depth - 1] $1 $2 "/" }' "$1" | sort
}

# made_up_counts BINARY prints unsymbolized text, at absolute addresses, for most of its blocks.
made_up_counts() {
    "$LLVM/llvm-objdump" -d --no-show-raw-insn "$1" | awk '
        /^ *[0-9a-f]+:/ {
            address = substr($1, 1, length($1) - 1)
            if (first == "") first = address
            if ($2 !~ /^(b|bl|blr|br|ret|b\.[a-z]+|[ct]bn?z)$/) next
            if (++seen % 4) {
                ranges = ranges first "-" address ":" seen "\n"; range_count++
                if (match($0, /0x[0-9a-f]+ </)) {
                    branches = branches address "->" substr($0, RSTART + 2, RLENGTH - 4) ":" seen "\n"
                    branch_count++
                }
            }
            first = ""
        }
        END { printf "%d\n%s%d\n%s", range_count, ranges, branch_count, branches }'
}

# inlining PROFILE prints what clang inlines into calls.c, given PROFILE.
inlining() {
    "$LLVM/clang" -O2 -g $probes -fprofile-sample-use="$1" -Rpass='inline' \
        -c "$PROGRAMS/profgen/calls.c" -o /dev/null 2>&1 | grep remark:
}

# aggregate turns the script of a PIE, which Valgrind loads at 0x108000, into input for perf2bolt --pa.
aggregate() {
    awk 'function linked(text,    value, i) {
            for (i = 3; i <= length(text); i++)
                value = value * 16 + index("0123456789abcdef", substr(text, i, 1)) - 1
            return value < 16777216 ? sprintf("%x", value - 1081344) : ""
        }
        !/^PERF/ {
            last = ""
            for (field = 2; field <= NF; field++) {
                split($field, ends, "/")
                from = linked(ends[1]); to = linked(ends[2])
                if (from != "" && to != "") taken[from " " to]++
                if (to != "" && last != "") fallen[to " " last]++
                last = from
            }
        }
        END {
            for (pair in taken) print "B", pair, taken[pair], 0
            for (pair in fallen) print "F", pair, fallen[pair]
        }' | sort
}
