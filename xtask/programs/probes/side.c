// Compiled once for each -DSIDE=NAME. With -DSAME_NAMES every copy has a static `helper` of the
// same size, and only what is inlined into it tells them apart.

#define JOIN(a, b) a##b
#define STEP(side) JOIN(side, _step)
#define HELPER(side) JOIN(side, _helper)
#ifndef SAME_NAMES
#define helper HELPER(SIDE)
#endif

int leaf(int);

static inline int STEP(SIDE)(int x) { return leaf(x + 1) + leaf(x); }

static __attribute__((noinline)) int helper(int x) { return x > 9 ? STEP(SIDE)(x) + 1 : x; }

int SIDE(int x) { return helper(x) + helper(x + 1); }
