#include "shapes.h"

[[gnu::noinline]] static long helper(long value) { return fold<2>(value) - sink; }

// Having no DWARF, it is listed only where the symbol table fills in.
[[gnu::noinline, gnu::nodebug]] long undescribed(long value) { return value + sink; }

int main(int count, char **) {
  struct Local {
    [[gnu::noinline]] static long twice(long value) { return 2 * fold<2>(value); }
  };
  long total = 0;
  repeat(count, [&](long step) {
    repeat(step, [&](long inner) { total += Shape(inner).area(); });
    if (step > 5) total += Local::twice(step); else total -= helper(step);
  });
  return total + checked_area(count, total) + Shape(count).in_both_units() + undescribed(total) < 0;
}
