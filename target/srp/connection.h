#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/object_pool.h"
#include "cm/channel.h"
#include "target/access/roster.h"
#include "target/srp/command.h"
#include "target/srp/login.h"

namespace rdmatgt::srp {

// One channel of an initiator that has been admitted.
class Connection final : public access::Connection, private cm::Channel::Handler {
 public:
  // Linux opens one for each CPU, and makes do with fewer.
  static constexpr unsigned kChannelsMax = 128;

  Connection(access::Roster& roster, access::Admission admission, const LoginRequest& login,
             Terms terms);

  // Answers the request, and ends when the connection may be destroyed.
  Async<> run(std::unique_ptr<cm::Request> request);

  void disconnect(const std::string& reason) override;
  std::vector<std::pair<std::string, std::string>> parameters() const override;
  std::optional<uint64_t> channel_id() const override;

  // For its commands.
  scsi::Session& session() { return session_; }
  cm::Channel& channel() { return *channel_; }
  BufferPool& buffers() { return roster_.worker().buffers(); }
  const Terms& terms() const { return terms_; }
  bool ending() const { return ending_; }
  // Each request ends with one of these two, which see to its credit.
  void send_response(ResponseIu response, Bytes data, cm::Completion* completion);
  void keep_credit();
  // finish() is for a command that was submitted.
  void finish(Command& command);
  void release(Command& command) { commands_.release(command); }

 private:
  bool answer(cm::Request& request);
  void on_message(Bytes message) override;
  void on_closing(const std::string& reason) override;
  void on_closed() override { closed_.set(true); }
  bool spend_credit();
  uint32_t return_credits();
  void offer_kept_credits();
  Async<> manage(TaskManagementIu request);

  access::Roster& roster_;
  const LoginRequest login_;
  const Terms terms_;
  ObjectPool<Command> commands_;
  access::Session session_;
  std::unique_ptr<cm::Channel> channel_;
  bool ending_ = false;
  Pending<bool> closing_;
  Pending<bool> closed_;

  // Each of the kCredits is with the initiator, in a request, or kept for the next response.
  uint32_t initiator_credits_ = kCredits;
  uint32_t kept_credits_ = 0;
  bool awaiting_credit_response_ = false;
  Deferred credit_offer_;
};

}  // namespace rdmatgt::srp
