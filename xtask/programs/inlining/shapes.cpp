#include "shapes.h"

volatile long sink;

Shape::Shape(long side) : side(fold<2>(side)) {}

[[gnu::noinline]] void complain(long value) { sink = value; }

[[gnu::noinline]] static long helper(long value, long scale) { return fold<3>(value) * scale; }

long checked_area(long width, long height) {
  if (width < 0) {
    complain(fold<3>(width));
    repeat(height, [](long step) { complain(step); });
  }
  return Shape(width).in_both_units() + helper(height, 7);
}

extern "C" long never_called(long value) { return fold<9>(value); }
