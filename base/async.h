#pragma once

#include <coroutine>
#include <cstddef>
#include <exception>
#include <optional>
#include <utility>

#include "base/check.h"
#include "base/list.h"

// Coroutines for one thread. Each starts at once, and costs no suspension if its work ends at once.
// None can be cancelled from outside: whoever starts one keeps what it uses alive until it ends.
namespace rdmatgt {

// Frames are recycled for each thread, so that a command allocates nothing.
void* allocate_frame(size_t bytes);
void release_frame(void* frame, size_t bytes);

template <class T>
struct AsyncValue {
  void return_value(T result) { value.emplace(std::move(result)); }
  T take() { return std::move(*value); }
  std::optional<T> value;
};

template <>
struct AsyncValue<void> {
  void return_void() {}
  void take() {}
};

// The result of a coroutine. Await it once, or detach it.
template <class T = void>
class [[nodiscard]] Async {
 public:
  struct promise_type : AsyncValue<T> {
    struct Finish : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        const std::coroutine_handle<> next = self.promise().waiter;
        if (self.promise().detached) self.destroy();
        return next ? next : std::noop_coroutine();
      }
    };

    static void* operator new(size_t bytes) { return allocate_frame(bytes); }
    static void operator delete(void* frame, size_t bytes) { release_frame(frame, bytes); }
    Async get_return_object() {
      return Async(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    std::suspend_never initial_suspend() noexcept { return {}; }
    Finish final_suspend() noexcept { return {}; }
    void unhandled_exception() { std::terminate(); }

    std::coroutine_handle<> waiter;
    bool detached = false;
  };

  Async(Async&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  ~Async() {
    if (!handle_) return;
    CHECK(handle_.done());
    handle_.destroy();
  }

  bool done() const { return handle_.done(); }
  T result() {
    CHECK(done());
    return handle_.promise().take();
  }
  // Lets it run to its end with nobody waiting.
  void detach() && {
    if (!done()) std::exchange(handle_, {}).promise().detached = true;
  }

  bool await_ready() const { return done(); }
  void await_suspend(std::coroutine_handle<> waiter) { handle_.promise().waiter = waiter; }
  T await_resume() { return handle_.promise().take(); }

 private:
  explicit Async(std::coroutine_handle<promise_type> handle) : handle_(handle) {}
  std::coroutine_handle<promise_type> handle_;
};

// A value that a callback will give: `auto value = co_await pending.wait();`. It can be used again
// once the value is taken. set() resumes the waiter before it returns, and the waiter may destroy
// this object.
template <class T>
class Pending {
 public:
  void set(T value) {
    value_.emplace(std::move(value));
    if (waiter_) std::exchange(waiter_, {}).resume();
  }

  auto wait() {
    struct Awaiter {
      bool await_ready() const { return pending->value_.has_value(); }
      void await_suspend(std::coroutine_handle<> waiter) { pending->waiter_ = waiter; }
      T await_resume() { return *std::exchange(pending->value_, std::nullopt); }
      Pending* pending;
    };
    return Awaiter{this};
  }

 private:
  std::optional<T> value_;
  std::coroutine_handle<> waiter_;
};

// Any number of coroutines wait here: `while (!ready) co_await condition.wait();`.
class Condition {
 public:
  struct Awaiter : std::suspend_always, ListHook<> {
    explicit Awaiter(Condition& owner) : condition(&owner) {}
    void await_suspend(std::coroutine_handle<> waiter) {
      handle = waiter;
      condition->waiters_.push_back(*this);
    }
    Condition* condition;
    std::coroutine_handle<> handle;
  };

  Awaiter wait() { return Awaiter(*this); }

  // Resumes those that wait now, before it returns. They may destroy this object.
  void notify_all() {
    if (waiters_.empty()) return;
    List<Awaiter> woken;
    woken.swap(waiters_);
    while (!woken.empty()) {
      const std::coroutine_handle<> handle = woken.front().handle;
      woken.pop_front();
      handle.resume();
    }
  }

 private:
  List<Awaiter> waiters_;
};

}  // namespace rdmatgt
