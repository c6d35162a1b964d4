#pragma once

#include <string>

#include "config/problem.h"
#include "config/schema.h"

// These calls read files (secrets, at least), so keep them off the event loops.
namespace rdmatgt::config {

constexpr size_t kFileBytesMax = 8 << 20;

// A valid configuration with the text that it came from.
struct Document {
  std::string path;  // Absolute. Relative paths in the text start from its folder.
  std::string text;
  Config config;
};

Checked<Document> load_file(const std::string& path);

// Takes `text` for the contents of `path`, which need not exist.
Checked<Document> load_text(std::string text, const std::string& path);

}  // namespace rdmatgt::config
