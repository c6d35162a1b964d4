#pragma once

#include <memory>
#include <string>

#include "target/service/waiting.h"
#include "target/volume/file_store.h"

// The blocking steps of looking after a volume's store.
namespace rdmatgt::service {

using Facts = volume::BackingFile::Facts;

struct OpenStore {
  std::shared_ptr<volume::FileStore> store;
  volume::BackingFile::Options options;
  std::string fingerprint;
};

struct Sight {
  Result<Facts> at_path = fail_errno(ETIMEDOUT, "its disk does not answer");
  uint64_t allocated_bytes = 0;  // Of the file at the path.
  std::optional<Facts> of_open_store;
  bool open_store_deleted = false;
};

// Looks at a path, and at the store that was opened through it, if there is one.
class Examination : public Errand {
 public:
  Examination(std::string path, std::shared_ptr<volume::FileStore> store)
      : path_(std::move(path)), store_(std::move(store)) {}

  const std::string& path() const { return path_; }
  const Sight& sight() const { return sight_; }

 protected:
  void run() override;
  volume::BackingFile& file() const { return store_->file(); }

 private:
  const std::string path_;
  std::shared_ptr<volume::FileStore> store_;
  Sight sight_;
};

// While it is the volume's examination, nothing else judges the size.
class Resizing final : public Examination {
 public:
  using Examination::Examination;

  std::optional<uint64_t> size_bytes;  // Left out: only examine.
  bool may_shrink = false;
  Result<> outcome;

 private:
  void run() override;
};

class Opening final : public Errand {
 public:
  Opening(std::string path, OpenStore wanted)
      : path_(std::move(path)), wanted_(std::move(wanted)) {}

  const Result<OpenStore>& outcome() const { return outcome_; }

 private:
  void run() override;

  const std::string path_;
  const OpenStore wanted_;
  Result<OpenStore> outcome_;
};

}  // namespace rdmatgt::service
