# Writes made-up profiles of one shape into the directories fdata, yaml, line and lists.
#
#   -v inputs=N     files of each format
#   -v functions=N  functions in each file, not in the order of their names
#   -v records=N    branches, blocks or lines of each function
#   -v padding=N    further bytes in each name
#   -v depth=N      inlinees inside each other, in each function of a sample profile

function name(f) {
    return "_ZN7project" filler sprintf("7part%03d15function%07dEv", f % 997, f * 7919 % 9999991)
}

function count(f, r) {
    return (f * 31 + r * 17 + input) % 1000 + 1
}

function fdata(file,    f, r, own) {
    for (f = 0; f < functions; f++) {
        own = name(f)
        for (r = 0; r < records; r++) {
            if (r % 4 == 0)
                printf "1 %s %x 1 %s 0 0 %d\n", own, 4 * r, name((f * 13 + r) % functions), count(f, r) >file
            else
                printf "1 %s %x 1 %s %x 0 %d\n", own, 4 * r, own, 4 * r + 8, count(f, r) >file
        }
    }
    close(file)
}

# LLVM needs many gigabytes for a million functions or blocks in YAML.
function at_most(n) {
    return n < 100000 ? n : 100000
}

function yaml(file, functions, records,    f, r) {
    print "---\nheader:\n  profile-version: 1\n  binary-name: app\n  profile-flags: [ lbr ]" >file
    print "  dfs-order: false\n  hash-func: xxh3\nfunctions:" >file
    for (f = 0; f < functions; f++) {
        printf "  - name: %s\n    fid: %d\n    hash: 0x%X\n", name(f), f + 1, f + 1 >file
        printf "    exec: %d\n    nblocks: %d\n    blocks:\n", count(f, 0), records >file
        for (r = 0; r < records; r++) {
            printf "      - bid: %d\n        insns: 2\n        hash: 0x%X%04X\n", r, r + 1, 4 * r % 65536 >file
            printf "        succ: [ { bid: %d, cnt: %d } ]\n", (r + 1) % records, count(f, r) >file
        }
    }
    print "..." >file
    close(file)
}

function samples(file,    f, r, d, indent) {
    for (f = 0; f < functions; f++) {
        printf "%s:%d:1\n", name(f), 500 * (records + depth) + f % 1000 >file
        for (r = 0; r < records; r++)
            printf " %d.%d: %d\n", r % 60000 + 1, r / 60000 + 1, count(f, r) >file
        indent = " "
        for (d = 0; d < depth; d++) {
            printf "%s0: %s:%d\n%s 1: %d\n", indent, name(d), 500 * (depth - d), indent, count(f, d) >file
            indent = indent " "
        }
    }
    close(file)
}

function list(file,    f) {
    for (f = 0; f < functions; f++) print name(f + input) >file
    close(file)
}

BEGIN {
    for (filler = padding ? "x" : ""; length(filler) < padding;) filler = filler filler
    filler = substr(filler, 1, padding)
    system("mkdir -p line" (depth ? "" : " fdata yaml lists"))
    for (input = 1; input <= inputs; input++) {
        samples(sprintf("line/%02d.prof", input))
        if (depth) continue
        fdata(sprintf("fdata/%02d.fdata", input))
        yaml(sprintf("yaml/%02d.yaml", input), at_most(functions), at_most(records))
        if (functions > 1) list(sprintf("lists/%02d.txt", input))
    }
}
