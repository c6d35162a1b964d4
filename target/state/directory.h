#pragma once

#include <memory>
#include <string>

#include "target/state/record.h"

namespace rdmatgt::state {

// The state directory, locked against a second daemon. Each record is a file NAME.state, whose
// first line gives the format, the boot in which it was written and a checksum of the rest.
class Directory {
 public:
  static constexpr unsigned kFormat = 1;

  struct Options {
    std::string boot_id;  // Empty: the kernel's.
    // A daemon that has been killed needs a moment to let go.
    Duration lock_wait = std::chrono::seconds(2);
  };

  // Creates the directory if it is missing, and reads every record, so it blocks. It fails with
  // the name of any file that is damaged or newer.
  static Result<Directory> open(const std::string& path, const Options& options);

  // With what was last saved under that name. It does not block.
  std::shared_ptr<Record> record(const std::string& name) const;
  std::string path_of(const std::string& name) const;
  const std::string& path() const;

  // Whether the last daemon ended without calling note_clean_stop().
  bool follows_unclean_stop() const;
  void note_clean_stop() const;

 private:
  struct Shared;
  class File;
  explicit Directory(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<Shared> shared_;
};

// The error for a file whose contents make no sense.
tl::unexpected<Error> fail_damaged(const std::string& path, std::string_view cause);

}  // namespace rdmatgt::state
