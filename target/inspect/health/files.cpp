#include "target/inspect/health/files.h"

#include <algorithm>
#include <filesystem>

#include "base/files.h"

namespace rdmatgt::inspect {
namespace {

constexpr size_t kFileBytesMax = 4096;
constexpr size_t kQuotedBytesMax = 60;

}  // namespace

Result<> Files::guarded(const std::string& subject, const std::function<void()>& call) {
  std::unique_lock lock(mutex_);
  const Instant now = Clock::now();
  const auto earlier = std::ranges::find(calls_, subject, &Call::subject);
  if (earlier != calls_.end() && now - earlier->start >= patience_) {
    return fail("{} has not answered for {} s", subject,
                count_in<std::chrono::seconds>(now - earlier->start));
  }
  const auto entry = calls_.insert(calls_.end(), {subject, now});
  lock.unlock();
  call();
  lock.lock();
  calls_.erase(entry);
  return {};
}

std::vector<Files::Call> Files::blocked() const {
  const std::lock_guard lock(mutex_);
  std::vector<Call> late;
  for (const Call& call : calls_) {
    if (Clock::now() - call.start >= patience_) late.push_back(call);
  }
  return late;
}

Reading<std::string> Files::read(const std::string& path, bool needs_newline) {
  const auto content = [&]() -> Result<std::string> {
    Result<std::string> got;
    const Result<> asked = guarded(path, [&] { got = read_file(path, kFileBytesMax); });
    if (!asked) return pass_on(asked);
    if (!got && got.error().code == ENOENT) {
      return fail("the driver does not offer {}", path.substr(path.rfind('/') + 1));
    }
    if (!got) return got;
    const bool ended = got->ends_with('\n');
    got->erase(got->find_last_not_of(" \n") + 1);
    if (got->empty()) return fail("{} is empty", path);
    if (needs_newline && !ended) return fail("{} is cut short", path);
    return got;
  };
  return Reading<std::string>::from(content());
}

Reading<std::string> Files::text(const std::string& path) { return read(path, false); }

Reading<std::string> Files::whole_line(const std::string& path) { return read(path, true); }

std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator each(path, error), end; !error && each != end;
       each.increment(error)) {
    names.push_back(each->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

bool path_exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::vector<std::string> split_text(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

tl::unexpected<Error> unexpected_text(const std::string& path, std::string_view text) {
  return fail("{} reads \"{}\"", path, text.substr(0, kQuotedBytesMax));
}

}  // namespace rdmatgt::inspect
