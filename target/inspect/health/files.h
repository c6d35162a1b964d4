#pragma once

#include <charconv>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "target/inspect/reading.h"

namespace rdmatgt::inspect {

// Reads one adapter's sysfs files, from any number of threads. Many of them are firmware commands
// that can block. While one does, other readers skip that file and get the reason in its place.
class Files {
 public:
  struct Call {
    std::string subject;
    Instant start;
  };

  explicit Files(Duration patience) : patience_(patience) {}

  // Without the final newline. An empty file counts as missing.
  Reading<std::string> text(const std::string& path);
  // For numbers: the kernel ends them with a newline, so one that lacks it may have lost digits.
  Reading<std::string> whole_line(const std::string& path);
  template <class T>
  Reading<T> number(const std::string& path);
  // Guards any other call in the same way. Fails if it was skipped.
  Result<> guarded(const std::string& subject, const std::function<void()>& call);

  // The calls that have been out for longer than the patience, oldest first.
  std::vector<Call> blocked() const;

 private:
  Reading<std::string> read(const std::string& path, bool needs_newline);

  const Duration patience_;
  mutable std::mutex mutex_;
  std::list<Call> calls_;
};

// The sorted names in a directory; none if it cannot be listed. It opens none of them.
std::vector<std::string> list_directory(const std::string& path);
bool path_exists(const std::string& path);
std::vector<std::string> split_text(std::string_view text, char separator);

// The whole text must be the number.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

tl::unexpected<Error> unexpected_text(const std::string& path, std::string_view text);

template <class T>
Reading<T> Files::number(const std::string& path) {
  return whole_line(path).then([&](const std::string& line) -> Result<T> {
    if (const auto value = parse_number<T>(line)) return *value;
    return unexpected_text(path, line);
  });
}

}  // namespace rdmatgt::inspect
