#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"

// These calls block: keep them off the event loops.
namespace rdmatgt {

// A longer file gives EFBIG.
Result<std::string> read_file(const std::string& path, size_t bytes_max);

// After a crash at any moment the path holds the old contents or the new, whole. On success the
// new contents are durable. A file that exists keeps its mode and owner, and a symbolic link to it
// stays a link; `new_mode` is for a file that does not exist yet.
Result<> replace_file(const std::string& path, std::string_view contents, mode_t new_mode = 0600);

// Makes the creation, renaming or removal of `path` durable.
Result<> sync_parent_directory(const std::string& path);

// From the kernel's generator, fit for challenges and secrets.
void fill_random(MutableBytes bytes);

}  // namespace rdmatgt
