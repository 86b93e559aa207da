// Shapes that BOLT's instrumentation counts wrongly: a conditional tail call, a jump to a cold
// part and back, and a loop at the very start of a function.
#define APART __attribute__((noinline))

volatile int sink;

APART __attribute__((cold)) void complain(int value) { sink -= value; }
APART void other(int value) { sink += value; }

APART void tail_call(int value) {
  if (value & 1) {
    sink = 3;
    sink = 4;
    sink = 5;
  }
  sink++;
  if (value % 10 == 0)
    return other(value);
  sink = 1;
  if (value % 3 == 0)
    sink = 7;
  sink = 2;
}

APART void split(int rounds, int period) {
  for (int round = 0; round < rounds; round++) {
    other(round);
    if (round % period == period - 1) {
      complain(round);
      sink ^= 5;
    }
    if (round & 4)
      other(1);
  }
}

APART void spin(int rounds) {
  do
    sink++;
  while (--rounds);
  sink = 0;
}

int main(int argc, char **argv) {
  for (int round = 0; round < 300; round++) {
    tail_call(round);
    split(100 * argc, 25 * argc);
    spin(50 * argc);
  }
}
