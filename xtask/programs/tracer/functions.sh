# Shell functions that record branches on x86-64 without LBR hardware. They need Debian's
# valgrind, pkgconf and gcc.

# build_tracer builds softlbr.c, a Valgrind tool, into tracer/.
build_tracer() {
    local libraries runtime
    libraries=$(pkg-config --variable=libdir valgrind)/valgrind
    runtime=$(pkg-config --variable=prefix valgrind)/libexec/valgrind
    mkdir -p tracer
    # shellcheck disable=SC2046
    gcc -O2 -fno-stack-protector -fno-builtin -fno-pie -DVGA_amd64 -DVGO_linux -DVGP_amd64_linux \
        $(pkg-config --cflags valgrind) -c "$PROGRAMS/tracer/softlbr.c" -o tracer/softlbr.o
    gcc -static -no-pie -nodefaultlibs -nostartfiles -u _start -Wl,-Ttext-segment=0x58000000 \
        tracer/softlbr.o -L"$libraries" -lcoregrind-amd64-linux -lvex-amd64-linux -lgcc \
        -lgcc-sup-amd64-linux -o tracer/softlbr-amd64-linux
    cp "$runtime/vgpreload_core-amd64-linux.so" "$runtime/default.supp" tracer/
}

# trace SCRIPT [--stack=yes] [--period=N] [--seed=N] PROGRAM [ARGUMENT...] runs PROGRAM, and writes
# what `perf script -F ip,brstack --show-mmap-events` would print. A sample is taken about every
# --period taken branches.
trace() {
    local options=(--out="$1") copy
    shift
    while [[ $1 == --* ]]; do
        options+=("$1")
        shift
    done
    # Valgrind 3.19 gives up on clang's DWARF 5.
    copy=$(mktemp -d -p tracer)/${1##*/}
    "$LLVM/llvm-objcopy" --strip-debug "$1" "$copy"
    shift
    # The loader's branches, and so where samples fall, depend on the environment.
    env -i VALGRIND_LIB="$PWD/tracer" "$(command -v valgrind)" -q --tool=softlbr "${options[@]}" "$copy" "$@"
}

# drop_stacks turns a script with call stacks into one without.
drop_stacks() {
    awk '/^\t/ { if (ip == "") ip = $1; next } /^ 0x/ { printf " %16s", ip; ip = "" } NF'
}
