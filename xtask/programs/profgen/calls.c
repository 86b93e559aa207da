/* Recursion, tail calls, and callbacks through the C library. */
#include <stdlib.h>

#define APART __attribute__((noinline))

static volatile unsigned sink;

static unsigned mix(unsigned value) {
  return value % 3 ? value * 2654435761u : value + sink;
}

APART unsigned fibonacci(unsigned n) {
  return n < 2 ? mix(n) : mix(fibonacci(n - 1)) ^ mix(fibonacci(n - 2));
}

unsigned odd(unsigned n);
APART unsigned even(unsigned n) { return n ? mix(odd(n - 1)) : 1; }
APART unsigned odd(unsigned n) { return n ? mix(even(n - 1)) : 0; }

/* Only `churn` has a frame, and the way there from `first` is unique. */
APART unsigned churn(unsigned n) {
  for (unsigned i = 0; i < 40; i++)
    n = sink ? even(n) : mix(n) + i;
  return n + sink;
}
APART unsigned second(unsigned n) { return churn(n ^ sink); }
APART unsigned first(unsigned n) { return second(n + sink); }

/* From `either` there are two. */
APART unsigned other(unsigned n) { return churn(n * sink); }
APART unsigned either(unsigned n) { return n % 2 ? second(n) : other(n); }

/* Too large to be inlined without a profile. Each caller takes a branch of its own. */
unsigned scale(unsigned n, int is_up) {
#define TWICE(step) step step
  if (is_up) {
    TWICE(TWICE(TWICE(TWICE(n = n * 3 + sink;))))
  } else {
    TWICE(TWICE(TWICE(TWICE(n = n / 2 ^ sink;))))
  }
  return n;
}
static volatile int yes = 1, no = 0;
APART unsigned up(unsigned n) { return scale(n, yes) + 1; }
APART unsigned down(unsigned n) { return scale(n, no) + 2; }

static int compare(const void *a, const void *b) {
  unsigned left = even(*(const unsigned *)a % 4), right = mix(*(const unsigned *)b);
  return (left > right) - (left < right);
}

unsigned run_calls(unsigned rounds) {
  unsigned state = 1, values[32];
  for (unsigned round = 0; round < rounds; round++) {
    state += fibonacci(round % 12) + even(round) + first(round) + either(round);
    for (unsigned i = 0; i < 32; i++)
      values[i] = state = up(state) ^ down(i);
    qsort(values, 32, sizeof *values, compare);
  }
  return state;
}
