// Compiled four times: with and without -DWEAK, and with and without probes and -DPROBES.

#ifdef WEAK
#define DEFINE(name) __attribute__((weak)) int name(int value) { return 0; }
#else
#define DEFINE(name) int name(int value) { return value > 9 ? *(volatile int *)8 + main() : 1; }
#endif

int main(void);

#if defined WEAK == defined PROBES
DEFINE(probes_in_weak)
#else
DEFINE(probes_in_strong)
#endif

#ifdef PROBES
DEFINE(probes_in_both)
#endif

#if defined WEAK && defined PROBES
int main(void) { return 0; }
#endif
