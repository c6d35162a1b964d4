#pragma once

#include <memory>
#include <utility>
#include <vector>

namespace rdmatgt {

// Keeps objects for reuse, so that the steady state allocates nothing. An object comes back as it
// was left. For one thread.
template <class T>
class ObjectPool {
 public:
  // The arguments are used only when a new object is needed.
  template <class... Args>
  T& acquire(Args&&... args) {
    if (free_.empty()) return *all_.emplace_back(std::make_unique<T>(std::forward<Args>(args)...));
    T& object = *free_.back();
    free_.pop_back();
    return object;
  }

  void release(T& object) { free_.push_back(&object); }
  size_t in_use() const { return all_.size() - free_.size(); }

 private:
  std::vector<std::unique_ptr<T>> all_;
  std::vector<T*> free_;
};

}  // namespace rdmatgt
