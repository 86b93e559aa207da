# Prints a C program whose main is several times 64 KiB long, and runs only near its two ends.
echo 'volatile int sum; __attribute__((noinline)) void note(int x) { sum += x; }'
echo 'static inline void step(int x) { if (sum & x) note(x); else sum ^= x; }'
steps() { seq -f 'step(%g);' "$1" "$2"; }
echo 'int main(void) {'
steps 1 300
echo 'if (__builtin_expect(sum == -1, 1)) {'
steps 301 4000
echo '}'
steps 4001 4300
echo 'return 0; }'
