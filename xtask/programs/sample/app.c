// The profiles beside this file count lines from the start of each function.
volatile int sink;

static int clamp(int value) {
  if (value > 100)
    sink = 1;
  else
    sink = value * 2;
  return sink;
}

__attribute__((noinline)) static int parse(int value) {
  if (value & 1)
    sink += 3;
  else
    sink -= value;
  return sink;
}

__attribute__((noinline)) int visit(int value) {
  if (value < 0)
    sink ^= 5;
  return sink;
}

int unsampled(int value) { return sink + value; }

int (*volatile handler)(int) = visit;

int main(int count, char **arguments) {
  int total = 0;
  for (int step = 0; step < count; step++) {
    total += clamp(step);
    total += parse(total);
    total += handler(total);
  }
  return total;
}
