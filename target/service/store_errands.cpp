#include "target/service/store_errands.h"

#include <sys/stat.h>

#include "target/service/permission.h"

namespace rdmatgt::service {

void Examination::run() {
  sight_.at_path = volume::BackingFile::examine(path_);
  if (!sight_.at_path) sight_.at_path.error() = advise_on_opening(sight_.at_path.error(), path_);
  struct stat status {};
  if (::stat(path_.c_str(), &status) == 0) sight_.allocated_bytes = status.st_blocks * 512;
  if (!store_) return;
  if (auto facts = file().facts()) {
    sight_.open_store_deleted =
        !facts->is_device && ::fstat(file().fd(), &status) == 0 && status.st_nlink == 0;
    sight_.of_open_store = std::move(*facts);
  }
  store_.reset();  // A result that nobody has read yet must not keep the store locked.
}

void Resizing::run() {
  if (size_bytes) {
    outcome = file().facts().and_then([this](const Facts& now) -> Result<> {
      if (now.size_bytes <= *size_bytes || may_shrink) return file().resize(*size_bytes);
      return fail("{} has grown to {} bytes, so this would shrink it", path(), now.size_bytes);
    });
  }
  Examination::run();
}

void Opening::run() {
  auto file = volume::BackingFile::open(path_, wanted_.options);
  const auto facts = file.and_then([](const auto& opened) { return opened.facts(); });
  if (!facts) {
    outcome_ = tl::unexpected(advise_on_opening(facts.error(), path_));
  } else if (facts->fingerprint != wanted_.fingerprint) {
    outcome_ = fail("{} was replaced while it was being opened", path_);
  } else {
    outcome_ = wanted_;
    outcome_->store = std::make_shared<volume::FileStore>(std::move(*file));
  }
}

}  // namespace rdmatgt::service
