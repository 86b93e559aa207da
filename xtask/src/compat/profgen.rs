//! profgen against llvm-profgen, on programs that a software tracer samples.

use anyhow::Result;

use super::Check;
use crate::shell::Shell;

pub(super) const CHECKS: &[Check] = &[
    ("profgen-clang-lines", |shell| run(shell, CLANG_LINES)),
    ("profgen-clang-probes", |shell| run(shell, CLANG_PROBES)),
    ("profgen-fs-discriminators", |shell| run(shell, FS_DISCRIMINATORS)),
    ("profgen-split-dwarf", |shell| run(shell, SPLIT_DWARF)),
    ("profgen-gcc", |shell| run(shell, GCC)),
    ("profgen-rust", |shell| run(shell, RUST)),
    ("profgen-aarch64", |shell| run(shell, AARCH64)),
    ("profgen-shared-object", |shell| run(shell, SHARED_OBJECT)),
    ("profgen-discarded-function", |shell| run(shell, DISCARDED_FUNCTION)),
    ("profgen-huge-function", |shell| run(shell, HUGE_FUNCTION)),
    ("profgen-kernel", |shell| run(shell, KERNEL)),
    ("profgen-contexts-probes", |shell| run(shell, CONTEXTS_OF_PROBES)),
    ("profgen-contexts-lines", |shell| run(shell, CONTEXTS_OF_LINES)),
    ("profgen-fdata", |shell| run(shell, FDATA)),
    ("profgen-makefile", |shell| run(shell, MAKEFILE)),
];

fn run(shell: &Shell<'_>, script: &str) -> Result<()> {
    shell.run(&format!(". \"$PROGRAMS/profgen/functions.sh\"\n{script}")).map(drop)
}

const CLANG_LINES: &str = r#"
    build $lines -funique-internal-linkage-names
    record
    for options in --skip-symbolization --update-total-samples --trim-cold-profile \
        --fill-zero-for-all-funcs --mark-all-context-preinlined ''; do
        same --binary=app --perfscript=branches $options
    done
    holds '^ +[0-9]+\.[0-9]+: '
    same --binary=app --perfscript=stacks --ignore-stack-samples

    # LLVM reads each binary format back, with the symbol list that it would have written.
    show() { $LLVM/llvm-profdata show --sample --show-prof-sym-list "$1" | sort; }
    for options in --format=binary --use-md5 --populate-profile-symbol-list; do
        profgen --binary=app --perfscript=branches $options -o ours
        $LLVM/llvm-profgen --binary=app --perfscript=branches $options -o theirs 2>llvm.log
        diff <(show theirs) <(show ours)
    done
"#;

const CLANG_PROBES: &str = r#"
    build $probes -no-pie
    record
    for options in --use-dwarf-correlation --update-total-samples ''; do
        same --binary=app --perfscript=branches $options
    done
    holds CFGChecksum
    grep -v PERF_RECORD branches | profgen --binary=app --perfscript=- --text | cmp - ours
    for base in --use-offset=0 --use-first-loadable-segment-as-base; do
        same --binary=app --perfscript=branches --skip-symbolization $base
        mv ours counts
        same --binary=app --unsymbolized-profile=counts $base
    done
    $LLVM/llvm-objcopy --strip-debug app
    same --binary=app --perfscript=branches
"#;

const FS_DISCRIMINATORS: &str = r#"
    build $lines -gdwarf-4 -mllvm -enable-fs-discriminator -fbasic-block-sections=all
    record
    same --binary=app --perfscript=branches
    holds '^ +[0-9]+\.[0-9]{4,}: '
"#;

const SPLIT_DWARF: &str = r#"
    build $lines -gsplit-dwarf
    record
    same --binary=app --perfscript=branches
    $LLVM/llvm-dwp -e app -o app.dwp
    rm *.dwo
    same --binary=app --perfscript=branches
    mv app.dwp package
    same --binary=app --perfscript=branches --dwp=package
"#;

const GCC: &str = r#"
    g++ -O2 -g -freorder-blocks-and-partition "${sources[@]}" -o app
    $LLVM/llvm-nm app | grep '\.cold$'
    record
    same --binary=app --perfscript=branches
    $LLVM/llvm-objcopy --only-keep-debug app app.debug
    $LLVM/llvm-objcopy --strip-debug app
    same --binary=app --debug-binary=app.debug --perfscript=branches

    # LLVM's pre-inliner loses entries of a recursive function.
    entries() {
        profgen --binary=app --debug-binary=app.debug --perfscript=stacks --text "$@" |
            awk -F: '/^\[(.* )?fibonacci\]/ { sum += $NF } END { print sum; exit !sum }'
    }
    [ "$(entries --gen-cs-nested-profile=0)" -eq "$(entries $full_contexts)" ]
"#;

const RUST: &str = r#"
    # llvm-profgen takes calls from libc for calls from a function that the linker discarded.
    rustc -O -g -C link-arg=-Wl,--no-gc-sections $PROGRAMS/inlining/words.rs -o app
    build_tracer
    trace branches --period=11 ./app some words to count >/dev/null
    same --binary=app --perfscript=branches
    holds words
"#;

const AARCH64: &str = r#"
    for correlation in $lines $probes; do
        $LLVM/clang --target=aarch64-linux-gnu -O2 -g -w $correlation -fno-exceptions -fuse-ld=lld \
            -nostdlib -static -Wl,-e,main $PROGRAMS/inlining/{main,shapes}.cpp -o app
        made_up_counts app >counts
        same --binary=app --unsymbolized-profile=counts --use-offset=0
    done
"#;

const SHARED_OBJECT: &str = r#"
    $LLVM/clang -O2 -g $lines -shared -fPIC $PROGRAMS/profgen/calls.c -o libcalls.so
    echo 'unsigned run_calls(unsigned); int main() { return run_calls(20) == 1; }' >main.c
    $LLVM/clang main.c -L. -lcalls -Wl,-rpath,$PWD -gdwarf-4 -o app
    cp libcalls.so whole
    $LLVM/llvm-objcopy --strip-debug libcalls.so
    record
    mv whole libcalls.so
    same --binary=libcalls.so --perfscript=branches
"#;

/// LLVM's stand-in for an address outside the binary is 1, where the discarded function seems to be.
const DISCARDED_FUNCTION: &str = r#"
    echo 'unsigned run_calls(unsigned); int unused(int n) { return n * 7; }
        int main() { return run_calls(20) == 1; }' >main.c
    $LLVM/clang -O2 -g $lines -ffunction-sections -Wl,--gc-sections -fuse-ld=lld main.c \
        $PROGRAMS/profgen/calls.c -o app
    record
    both --binary=app --perfscript=branches
    grep '^unused:' theirs
    awk '/^[^ ]/ { is_kept = !/^unused:/ } is_kept' theirs | diff - ours
"#;

/// Clang numbers its blocks past 65535, and LLVM cannot read what llvm-profgen makes of that.
const HUGE_FUNCTION: &str = r#"
    { echo 'volatile int v; int main() {'; seq -f 'if (v) v = %.0f;' 33000; echo '}'; } >huge.c
    $LLVM/clang -w $probes huge.c -o app
    read -r start size _ < <($LLVM/llvm-nm -S app | grep ' main$')
    printf '1\n%x-%x:7\n0\n' 0x$start $((0x$start + 0x$size - 1)) >counts
    profgen --binary=app --unsymbolized-profile=counts --use-offset=0 -o profile 2>warnings
    grep 'left out the probes past 65535.* of main$' warnings
    $LLVM/llvm-profdata merge --sample --text profile -o ours
    holds '^ 65535: 7$'
"#;

/// A program's samples, as if it were a kernel that was moved at boot.
const KERNEL: &str = r#"
    echo 'void qsort() {} int main() { return run_calls(20) == 1; }' >main.c
    $LLVM/clang -O2 -g -w -std=gnu89 $lines -c main.c
    $LLVM/clang -O2 -g $lines -fuse-ld=lld -no-pie -Wl,-z,separate-code,--image-base=0x41000000 \
        main.o $PROGRAMS/profgen/calls.c -o app
    record
    text=$($LLVM/llvm-readelf -lW app | awk '$1 == "LOAD" && / E / { print substr($3, 13) }')
    { echo "PERF_RECORD_MMAP -1/0: [0xffffffffa7$text(0x1000000) @ 0xffffffffa7$text]: x [kernel.kallsyms]_text"
      grep -v PERF_RECORD branches | sed -E 's/0x41([0-9a-f]{6})\b/0xffffffffa7\1/g'; } >booted
    profgen --binary=app --perfscript=branches --text -o unmoved
    same --binary=app --kernel --perfscript=booted
    cmp unmoved ours
"#;

const CONTEXTS_OF_PROBES: &str = r#"
    build $probes
    record
    all="$full_contexts --csprof-merge-cold-context=0"
    for options in --skip-symbolization "$all --compress-recursion=0" "$all --compress-recursion=1" \
        "$all --csprof-max-context-depth=2" "$all --csprof-max-unsymbolized-context-depth=1" \
        "$all --infer-missing-frames=0" "$full_contexts" "$full_contexts --trim-cold-profile" \
        "$full_contexts --csprof-max-cold-context-depth=2" \
        --gen-cs-nested-profile=0 --use-context-cost-for-preinliner=0 --csspgo-replay-preinline \
        --sample-profile-inline-growth-limit=2 --trim-cold-profile '' "$all"; do
        same --binary=app --perfscript=stacks $options
    done
    holds '@ first:[0-9]+ @ second:[0-9]+ @ churn\]'
    holds '^\[[^ ]*compare[^ ]* @ even:[0-9]+ @ odd\]'
    holds '@ fibonacci:[0-9]+ @ fibonacci\]'

    # Of the contexts that join one record, LLVM keeps the attributes of whichever comes first.
    both --binary=app --perfscript=stacks --csspgo-preinliner=0
    diff <(grep -v '^ !Attributes' theirs) <(grep -v '^ !Attributes' ours)

    profgen --binary=app --perfscript=stacks -o ours
    $LLVM/llvm-profgen --binary=app --perfscript=stacks -o theirs 2>llvm.log
    inlining ours >ours.remarks
    inlining theirs | diff - ours.remarks
    grep "'scale' inlined into 'up' to match profiling context" ours.remarks
"#;

const CONTEXTS_OF_LINES: &str = r#"
    build $lines
    record
    # llvm-profgen drops what is counted under _start, which has no DWARF.
    awk '/^\t/ { inner = inner outermost; outermost = $0 "\n"; next }
        /^ 0x/ { if (inner != "") print inner $0; inner = outermost = ""; next }
        { print }' stacks >without_start
    for options in "$full_contexts --csprof-merge-cold-context=0" "$full_contexts" \
        --skip-symbolization; do
        same --binary=app --perfscript=without_start $options
    done
    mv ours counts

    # Its pre-inliner loses head counts of recursive functions, depending on where samples fall.
    without_such_heads() { sed -E '/^[^ ].*(introsort_loop|fibonacci)[^ ]*$/s/:[0-9]+$//' "$1"; }
    for options in --perfscript=without_start --unsymbolized-profile=counts \
        '--perfscript=without_start --gen-cs-nested-profile=0'; do
        both --binary=app $options
        diff <(without_such_heads theirs) <(without_such_heads ours)
    done
"#;

/// With a sample at every branch, each range is in 31 samples and each branch in 32.
const FDATA: &str = r#"
    build_tracer
    # is_exact LINES [BOLT OPTION] fails unless at least so many lines all have their traced counts.
    is_exact() {
        $LLVM/llvm-bolt app -instrument -instrumentation-file=$PWD/app.fdata ${2-} -o instrumented >bolt.log 2>&1
        ./instrumented
        profgen --binary=app --fdata=app.fdata --text -o ours
        trace /dev/stdout --period=1 ./app | profgen --binary=app --perfscript=- --text -o traced
        paste <(line_counts ours) <(line_counts traced) | awk -v lines=$1 '
            $1 != $3 || $4 < ($2 - 1) * 31 || $4 > ($2 + 1) * 32 { print; wrong++ }
            END { exit wrong || NR < lines }'
    }
    build $lines -Wl,--emit-relocs
    is_exact 100

    $LLVM/clang -O2 -g -Wl,--emit-relocs $PROGRAMS/profgen/leaks.c -o app
    $LLVM/llvm-objdump -d app | grep -P '\tj(?!mp).*<other>'
    is_exact 20
    is_exact 20 --conservative-instrumentation

    gcc -O2 -g -fno-align-loops -Wl,--emit-relocs $PROGRAMS/profgen/leaks.c -o app
    $LLVM/llvm-nm app | grep 'split\.cold$'
    is_exact 20 --conservative-instrumentation
    is_exact 20
    holds '^ 2: 30000 other:30000$'
    holds '^ 2: 15000$|^ 2: 15000 spin:14700$|^ 3: 15000 spin:14700$'
"#;

/// The manual's Makefile, with the tracer in place of perf. Instrumentation counts exactly.
const MAKEFILE: &str = r#"
    cp $PROGRAMS/../../docs/examples/pgo/* .
    build_tracer
    export -f trace
    make -s CC=$LLVM/clang BOLT=$LLVM/llvm-bolt RECORD='trace $@ --period=101' \
        RECORD_STACKS='trace $@ --period=101 --stack=yes' app.bolt.opt app.lbr.opt app.cs.opt >make.log
    for way in bolt lbr cs; do
        [ "$(./app.$way.opt)" = "$(./app)" ]
        $LLVM/llvm-profdata show --sample app.$way.prof | grep -E '(Function|inlined callee): rare: '
    done
    $LLVM/llvm-profdata merge --sample --text app.bolt.prof -o ours
    holds '^work:[0-9]+:30$'
    holds '^ 3: 30000$'
    holds '^ 5: 300 rare:300$'
    holds '^ 3(\.[0-9]+)?: 30 work:30$'
    $LLVM/clang -O2 -g $lines -fprofile-sample-use=app.bolt.prof -S -emit-llvm app.c -o ours
    holds '"function_entry_count", i64 300\}'
"#;
