# Shell functions that fail unless our result, `ours`, agrees with the peer's, `theirs`.

same_bytes() { cmp ours theirs; }

# agree PERCENT FILTER: of the lines that FILTER makes of the two files, so many are in both.
agree() {
    $2 ours | sort >ours.lines
    $2 theirs | sort >theirs.lines
    local shared all
    shared=$(comm -12 ours.lines theirs.lines | wc -l)
    all=$(comm ours.lines theirs.lines | wc -l)
    echo "$shared of $all entries agree"
    ((all > 0 && 100 * shared >= $1 * all))
}

# LLVM drops the events from this header line.
fdata_records() { grep -v ^no_lbr "$1"; }

# counts_conserved INPUT...: LLVM's YAML merge loses counts, so the inputs are the reference.
counts_conserved() {
    sums() {
        grep -ohE '\b(cnt|mis|exec|extern): +[0-9]+' "$@" |
            awk '{ sum[$1] += $2 } END { for (key in sum) printf "%s %.0f\n", key, sum[key] }' | sort
    }
    sums "$@" >expected
    test -s expected
    sums ours | diff expected -
    "$LLVM/merge-fdata" -q ours 2>/dev/null
}

# Of a function's attributes LLVM keeps the first input's, where we unite them.
same_profile() {
    for file in ours theirs; do
        "$LLVM/llvm-profdata" merge --sample --text $file -o - | grep -v '^ *!Attributes:' >$file.text
    done
    cmp ours.text theirs.text
}

symbol_list() { "$LLVM/llvm-profdata" show --sample --show-prof-sym-list "$1"; }

# Sums of floating-point numbers depend on their order.
same_numbers() {
    paste <(grep -oE '[0-9.]+' ours) <(grep -oE '[0-9.]+' theirs) |
        awk 'NF != 2 || ($1 - $2) ^ 2 > 0.002 ^ 2 { print; bad = 1 } END { exit bad || !NR }'
}

similar_profile() {
    "$LLVM/llvm-profdata" overlap --sample theirs ours |
        awk '/profile similarity/ { print; similarity = $NF + 0 } END { exit similarity < 99 }'
}

printed_probes() { grep '^ \[Probe\]' "$1"; }

block_probes() {
    awk '$2 == "name:" { name = $3 } $2 == "bid:" { block = $3 }
         $1 == "probes:" { for (n = split($0, group, /[{}]/) - 1; n > 0; n -= 2) print name, block, group[n] }' "$1"
}
