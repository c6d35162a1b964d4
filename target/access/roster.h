#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/events.h"
#include "target/access/exports.h"
#include "target/scsi/session.h"

namespace rdmatgt::access {

class Roster;

// A transport's connection, as the administrator sees it.
class Connection : public scsi::Link {
 public:
  // What was negotiated, as names and values for people. Never a secret.
  virtual std::vector<std::pair<std::string, std::string>> parameters() const = 0;
  // cm::Channel::id(), which leads to the connection's QP. Nothing for TCP.
  virtual std::optional<uint64_t> channel_id() const { return std::nullopt; }

 protected:
  ~Connection() = default;
};

// A SCSI session that stays admitted only as long as the configuration says so.
class Session : public scsi::Session, public ListHook<> {
 public:
  Session(Roster& roster, Admission admission, Connection& connection);

  // Each raises its event. Call the first once the login has been answered, and the second when
  // the connection begins to close; `orderly` is for a logout or a disconnect by the host.
  void report_login();
  void report_end(const std::string& reason, bool orderly);

  const Login& login() const { return login_; }
  const std::string& target() const { return target_; }
  bool authenticated() const { return chap_.has_value(); }
  Instant start() const { return start_; }
  Connection& connection() const { return connection_; }

 private:
  friend class Roster;
  void follow(const Exports& exports);
  void report(Severity severity, std::string kind, std::string_view what);

  Roster& roster_;
  Connection& connection_;
  Login login_;
  std::string target_;
  std::optional<config::ChapCredentials> chap_;
  Instant start_;
  bool reported_login_ = false;
};

// One I/O thread's sessions and its current configuration: what a protocol engine is built on.
class Roster {
 public:
  Roster(scsi::Worker& worker, std::shared_ptr<const Exports> exports)
      : worker_(worker), exports_(std::move(exports)) {}

  scsi::Worker& worker() { return worker_; }
  Executor& executor() { return worker_.executor(); }
  // Keep nothing of it across a step of the loop, and make the Session in the step that admits it.
  const Exports& exports() const { return *exports_; }
  List<Session>& sessions() { return sessions_; }

  // Checks every session again. Those that lost their access are disconnected, and no command of
  // theirs starts after the call. Await scsi::Session::settle() for the writes under way.
  void update(std::shared_ptr<const Exports> exports);

  // Raises the event, with the stage (such as "login" or "security stage"), the identity that was
  // seen and the rule.
  void report_refusal(const Login& login, std::string_view stage, const Refusal& refusal);

 private:
  friend class Session;
  scsi::Worker& worker_;
  std::shared_ptr<const Exports> exports_;
  List<Session> sessions_;
};

}  // namespace rdmatgt::access
