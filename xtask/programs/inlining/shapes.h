// With main.cpp and shapes.cpp: deep inlining, copies of one function in two units, cold parts,
// functions inside functions, and code that the linker discards. It needs no headers, so it builds
// for any target.

extern volatile long sink;
[[gnu::cold]] void complain(long value);
long checked_area(long width, long height);

template <int Depth> inline long fold(long value) {
  for (int i = 0; i < Depth; ++i) value = value & 1 ? value * 3 + sink : value / 2;
  if constexpr (Depth > 1) return fold<Depth - 1>(value) + 1;
  return value;
}

template <class Visit> inline void repeat(long count, Visit visit) {
  for (long i = 0; i < count; ++i) {
    long step = i + sink;
    visit(step);
  }
}

struct Shape {
  long side;
  explicit Shape(long side);
  long area() const { return fold<4>(side) * side; }
  [[gnu::noinline]] long in_both_units() const { return area() + fold<2>(side); }
};
