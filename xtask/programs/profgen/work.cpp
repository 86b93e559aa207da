// Virtual calls, templates, exceptions, a switch, loops to unroll and code that stays cold.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <vector>

extern "C" unsigned run_calls(unsigned rounds);

struct Shape {
  virtual ~Shape() = default;
  virtual unsigned area() const = 0;
};

template <unsigned Sides> struct Polygon : Shape {
  unsigned side;
  explicit Polygon(unsigned side) : side(side) {}
  unsigned area() const override { return side % 3 ? side * side * Sides : side; }
};

__attribute__((cold, noinline)) static void complain(unsigned value) {
  std::fprintf(stdout, "%s", value ? "" : "zero\n");
}

__attribute__((noinline)) static unsigned checked(unsigned value) {
  if (value % 257 == 0)
    throw std::domain_error("rare");
  if (value % 13 == 0) {
    complain(value);
    return value / 13;
  }
  return value;
}

static unsigned step(unsigned code, unsigned value) {
  switch (code % 7) {
  case 0: return value * 3;
  case 1: return value ^ code;
  case 2: return checked(value + code);
  case 3: return value >> 1;
  case 4: return value + 17;
  case 5: return checked(code) - value;
  default: return ~value;
  }
}

__attribute__((noinline)) static unsigned weigh(const std::vector<unsigned> &values) {
  unsigned sum = 0;
  for (unsigned value : values)
    sum += value * 5;
  return sum;
}

int main() {
  std::vector<std::unique_ptr<Shape>> shapes;
  for (unsigned side = 1; side < 200; side++) {
    if (side % 5)
      shapes.push_back(std::make_unique<Polygon<4>>(side));
    else
      shapes.push_back(std::make_unique<Polygon<6>>(side));
  }
  unsigned state = run_calls(40);
  for (unsigned round = 0; round < 30; round++) {
    std::vector<unsigned> values;
    for (const auto &shape : shapes) {
      try {
        values.push_back(state = step(shape->area() + round, state));
      } catch (const std::domain_error &) {
        state++;
      }
    }
    std::sort(values.begin(), values.end(), [](unsigned a, unsigned b) { return a % 99 < b % 99; });
    state += weigh(values);
  }
  return state == 1;
}
