// C++ whose symbols differ from its source functions: constructors with two names, a coroutine in
// several parts, and twins for the linker to fold. It needs no C++ library.

extern "C" int leaf(int);

namespace std {
template <class Task, class...> struct coroutine_traits {
  using promise_type = typename Task::promise_type;
};
template <class = void> struct coroutine_handle {
  void *frame;
  static coroutine_handle from_address(void *frame) noexcept { return {frame}; }
};
} // namespace std

struct Pause {
  bool await_ready() noexcept { return false; }
  template <class Handle> void await_suspend(Handle) noexcept {}
  void await_resume() noexcept {}
};

struct Task {
  void *frame;
  struct promise_type {
    static void *operator new(__SIZE_TYPE__) {
      alignas(16) static char frame[256];
      return frame;
    }
    static void operator delete(void *) { leaf(0); }
    Task get_return_object() { return {__builtin_coro_promise(this, alignof(promise_type), true)}; }
    Pause initial_suspend() { return {}; }
    Pause final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

[[gnu::noinline]] Task count_up(int &sum, int limit) {
  for (int step = 0; step < limit; step++) {
    sum += leaf(step);
    co_await Pause{};
  }
}

struct Square {
  int area;
  explicit Square(int side);
};

[[gnu::noinline]] Square::Square(int side) : area(side > 9 ? leaf(side) : side * side) {}

template <int> [[gnu::noinline]] int twin(int x) { return x > 2 ? leaf(x) + 1 : 0; }

extern "C" int shapes(int size) {
  int sum = Square(size).area + twin<1>(size) + twin<2>(size + 1);
  Task task = count_up(sum, size);
  while (!__builtin_coro_done(task.frame))
    __builtin_coro_resume(task.frame);
  __builtin_coro_destroy(task.frame);
  return sum;
}
