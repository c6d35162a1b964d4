#include "target/service/store_errands.h"

namespace rdmatgt::service {

void Examination::run() {
  // A result that nobody has read yet must not keep the store locked.
  sight_ = look_at(place_, std::exchange(open_, {}));
}

void Resizing::run() {
  if (size_bytes) outcome = resize_store(open(), *size_bytes, may_shrink);
  Examination::run();
}

}  // namespace rdmatgt::service
