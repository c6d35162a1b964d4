#include "target/service/store_errands.h"

#include <sys/stat.h>

namespace rdmatgt::service {

void Examination::run() {
  sight_.at_path = volume::BackingFile::examine(path_);
  if (!store_) return;
  if (auto facts = file().facts()) {
    struct stat status {};
    sight_.open_store_deleted =
        !facts->is_device && ::fstat(file().fd(), &status) == 0 && status.st_nlink == 0;
    sight_.of_open_store = std::move(*facts);
  }
  store_.reset();  // A result that nobody has read yet must not keep the store locked.
}

void Resizing::run() {
  if (size_bytes) outcome = file().resize(*size_bytes);
  Examination::run();
}

void Opening::run() {
  auto file = volume::BackingFile::open(path_, wanted_.options);
  const auto facts = file.and_then([](const auto& opened) { return opened.facts(); });
  if (!facts) {
    outcome_ = pass_on(facts);
  } else if (facts->fingerprint != wanted_.fingerprint) {
    outcome_ = fail("{} was replaced while it was being opened", path_);
  } else {
    outcome_ = wanted_;
    outcome_->store = std::make_shared<volume::FileStore>(std::move(*file));
  }
}

}  // namespace rdmatgt::service
