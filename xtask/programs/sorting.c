// Sorts made-up numbers, as many as its argument says.

#include <stdio.h>
#include <stdlib.h>

#define OUTLINED __attribute__((noinline))

static unsigned state = 1;

static inline unsigned next(void) { return (state = state * 1103515245 + 12345) >> 16; }

static OUTLINED int rising(unsigned a, unsigned b) { return a < b; }
static OUTLINED int falling(unsigned a, unsigned b) { return a > b; }
static OUTLINED int by_last_digit(unsigned a, unsigned b) { return a % 10 < b % 10; }

int (*orders[])(unsigned, unsigned) = {rising, falling, by_last_digit};

OUTLINED void sort(unsigned *items, int count, int (*before)(unsigned, unsigned)) {
  for (int i = 1; i < count; i++)
    for (int j = i; j > 0 && before(items[j], items[j - 1]); j--) {
      unsigned held = items[j];
      items[j] = items[j - 1];
      items[j - 1] = held;
    }
}

int main(int argc, char **argv) {
  int count = atoi(argv[argc - 1]);
  unsigned *items = calloc(count, sizeof *items);
  for (int round = 0; round < count % 7; round++) {
    for (int i = 0; i < count; i++)
      items[i] = next();
    sort(items, count, orders[round % 3]);
    printf("%u\n", items[0]);
  }
}
