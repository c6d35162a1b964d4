#include "target/rbd/ceph_client.h"

namespace rdmatgt::rbd {
namespace {

constexpr size_t kLedgerBytesMax = 16 * kMiB;
constexpr uint64_t kAnswerWaitMs = 1000;  // The OSD counts this in whole seconds.
constexpr int kErrnoMax = 4095;           // Below its negative, a status is a mismatch's offset.

}  // namespace

Result<std::string> CephClient::read_ledger() {
  // In one read, so that it is all of one version.
  for (std::string text(16 * kKiB, '\0'); text.size() <= kLedgerBytesMax;
       text.resize(4 * text.size())) {
    const int count = rados_read(pool_.get(), ledger_.c_str(), text.data(), text.size(), 0);
    if (count == -ENOENT) return "";
    if (count < 0) return pass_on(check(count, "read the ledger of"));
    if (static_cast<size_t>(count) < text.size()) return text.substr(0, count);
  }
  return fail("the ledger of {} is larger than any that was ever written", address_.name());
}

Result<bool> CephClient::replace_ledger(const std::string& before, const std::string& after) {
  const std::unique_ptr<void, decltype(&rados_release_write_op)> change(rados_create_write_op(),
                                                                        rados_release_write_op);
  if (before.empty()) {
    rados_write_op_create(change.get(), LIBRADOS_CREATE_EXCLUSIVE, nullptr);
  } else {
    rados_write_op_cmpext(change.get(), before.data(), before.size(), 0, nullptr);
  }
  rados_write_op_write_full(change.get(), after.data(), after.size());
  // A gateway must be able to join, and a host to fence, when the pool is full.
  const int status = rados_write_op_operate(change.get(), pool_.get(), ledger_.c_str(), nullptr,
                                            LIBRADOS_OPERATION_FULL_FORCE);
  if (status == -EEXIST || status <= -kErrnoMax) return false;
  return check(status, "write the ledger of").map([] { return true; });
}

Result<> CephClient::listen(Answerer answer) {
  if (const auto old = std::exchange(watch_, std::nullopt)) rados_unwatch2(pool_.get(), *old);
  if (!answer_) answer_ = std::move(answer);
  const auto reply = [](void* argument, uint64_t question_id, uint64_t watch, uint64_t, void* data,
                        size_t bytes) {
    const auto& self = *static_cast<CephClient*>(argument);
    const std::string text = self.answer_({static_cast<const char*>(data), bytes});
    rados_notify_ack(self.pool_.get(), self.ledger_.c_str(), question_id, watch, text.data(),
                     static_cast<int>(text.size()));
  };
  // A lost watch shows in the next ask(), which gets no answer from this client.
  const auto ignore_loss = [](void*, uint64_t, int) {};
  uint64_t watch = 0;
  const int status = rados_watch2(pool_.get(), ledger_.c_str(), &watch, reply, ignore_loss, this);
  return check(status, "watch the ledger of").map([&] { watch_ = watch; });
}

Result<std::map<uint64_t, std::string>> CephClient::ask(const std::string& question) {
  char* reply = nullptr;
  size_t reply_bytes = 0;
  int status =
      rados_notify2(pool_.get(), ledger_.c_str(), question.data(),
                    static_cast<int>(question.size()), kAnswerWaitMs, &reply, &reply_bytes);
  const std::unique_ptr<char, decltype(&rados_buffer_free)> owner(reply, rados_buffer_free);
  notify_ack_t* acks = nullptr;
  notify_timeout_t* timeouts = nullptr;
  size_t ack_count = 0;
  size_t timeout_count = 0;
  if (reply != nullptr && (status >= 0 || status == -ETIMEDOUT)) {
    status = rados_decode_notify_response(reply, reply_bytes, &acks, &ack_count, &timeouts,
                                          &timeout_count);
  }
  if (status < 0) return pass_on(check(status, "reach the gateways of"));
  std::map<uint64_t, std::string> answers;
  for (const notify_ack_t& ack : std::span(acks, ack_count)) {
    answers[ack.notifier_id] = std::string_view(ack.payload, ack.payload_len);
  }
  rados_free_notify_response(acks, ack_count, timeouts);
  return answers;
}

}  // namespace rdmatgt::rbd
