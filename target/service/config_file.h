#pragma once

#include <optional>
#include <string>

#include "base/executor.h"
#include "config/load.h"
#include "target/state/directory.h"

// The daemon's own configuration file, and the text that it had before.
namespace rdmatgt::service {

// Error codes that callers tell apart.
constexpr int kConflict = ECANCELED;
constexpr int kInvalidConfig = EBADMSG;

// Names a text, so that a client can say which one it means to change.
std::string revision_of(std::string_view text);
Result<config::Document> as_result(config::Checked<config::Document> loaded);

// These two block. The first fails if the file is neither what runs nor what is to run.
Result<> check_no_hand_edits(const config::Document& running, std::string_view next_text);
Result<> install(const config::Document& running, std::string_view next_text, bool overwrite);

// The last two configurations that ran.
class History {
 public:
  static Result<History> load(const state::Directory& directory);

  const std::optional<std::string>& previous() const { return previous_; }
  Async<Result<>> note_running(Executor& here, std::string text);

 private:
  std::shared_ptr<state::Record> record_;
  std::optional<std::string> current_;
  std::optional<std::string> previous_;
};

}  // namespace rdmatgt::service
