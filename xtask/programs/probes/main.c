// A program for pseudo probes. It needs no C library, so it links for any target.

#define OUTLINED __attribute__((noinline))

int left(int), middle(int), right(int), shapes(int);

volatile int rounds = 40;
int calls;

OUTLINED int leaf(int x) {
  __atomic_fetch_add(&calls, 1, __ATOMIC_SEQ_CST); // x86 has a lock prefix here
  return x * 3 + 1;
}

int leaf_alias(int) __attribute__((alias("leaf")));

static inline int inner(int x) { return x & 1 ? leaf(x) : x / 2; }

static inline int outer(int x) {
  for (int step = 0; step < (x & 3); step++)
    x = inner(x + step);
  return x;
}

OUTLINED __attribute__((cold)) int complain(int x) { return leaf(-x) + 7; }

static OUTLINED int dispatch(int x) {
  switch (x % 7) {
  case 0: return left(x) + 1;
  case 1: return middle(x) + 2;
  case 2: return right(x) + 3;
  case 3: return outer(x) + 4;
  case 4: return inner(x) + 5;
  case 5: return leaf_alias(x);
  default: return x < 0 ? complain(x) * complain(x + 1) : 6;
  }
}

int (*volatile chosen)(int) = dispatch;

// The linker drops this with --gc-sections.
int unused(int x) { return outer(x) + 1; }

int main(void) {
  int sum = 0;
  for (int round = 0; round < rounds; round++)
    sum += chosen(round) + outer(round);
  if (sum < 0)
    sum = complain(sum) * complain(sum + 1);
  return sum + shapes(rounds) == 0;
}
