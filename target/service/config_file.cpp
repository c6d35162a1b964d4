#include "target/service/config_file.h"

#include <charconv>

#include "base/files.h"

namespace rdmatgt::service {
namespace {

const std::string kRecordName = "configurations";

}  // namespace

std::string revision_of(std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string_view>{}(text));
}

Result<config::Document> as_result(config::Checked<config::Document> loaded) {
  if (loaded) return std::move(*loaded);
  return tl::unexpected(Error{config::to_error(loaded.error()).message, kInvalidConfig});
}

Result<> check_no_hand_edits(const config::Document& running, std::string_view next_text) {
  const auto text = read_file(running.path, config::kFileBytesMax);
  if (text && (*text == running.text || *text == next_text)) return {};
  const std::string path = running.path;
  return tl::unexpected(Error{
      text ? fmt::format("{0} holds edits that have not been applied; see them with `rdmatgt plan "
                         "{0}`, then run `rdmatgt apply {0}` or undo them",
                         path)
           : text.error().message + "; put the daemon's configuration file back",
      kConflict});
}

Result<> install(const config::Document& running, std::string_view next_text, bool overwrite) {
  if (!overwrite) {
    if (auto untouched = check_no_hand_edits(running, next_text); !untouched) return untouched;
  }
  if (read_file(running.path, config::kFileBytesMax) == next_text) return {};
  return replace_file(running.path, next_text);
}

// The record is the length of the current text on a line, that text, and then the previous one.
Result<History> History::load(const state::Directory& directory) {
  History history;
  history.record_ = directory.record(kRecordName);
  std::string_view rest = history.record_->loaded().contents;
  if (rest.empty()) return history;
  size_t length = 0;
  rest.remove_prefix(std::from_chars(rest.begin(), rest.end(), length).ptr - rest.begin());
  if (!rest.starts_with('\n') || length >= rest.size()) {
    return state::fail_damaged(directory.path_of(kRecordName), "it does not begin with a length");
  }
  history.current_ = rest.substr(1, length);
  if (rest.size() > 1 + length) history.previous_ = rest.substr(1 + length);
  return history;
}

Async<Result<>> History::note_running(Executor& here, std::string text) {
  if (current_ == text) co_return Result<>();
  previous_ = std::exchange(current_, std::move(text));
  std::string contents =
      fmt::format("{}\n{}{}", current_->size(), *current_, previous_.value_or(""));
  co_return co_await record_->save(here, std::move(contents));
}

}  // namespace rdmatgt::service
