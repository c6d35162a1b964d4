#include "cm/engine.h"

#include "cm/arrival.h"
#include "cm/connection.h"
#include "cm/resources.h"

namespace rdmatgt::cm {
namespace {

// The most private data that a REJ can carry.
constexpr size_t kRejectDataBytesMax = 148;

class WaitingRequest final : public Request {
 public:
  WaitingRequest(Resources& resources, Arrival arrival)
      : resources_(resources), arrival_(std::move(arrival)) {}
  ~WaitingRequest() override { answer_no({}); }

  const Handshake& handshake() const override { return arrival_.handshake; }

  Result<std::unique_ptr<Channel>> accept(Bytes private_data, uint32_t receives,
                                          Channel::Handler& handler) override {
    CHECK(arrival_.id != nullptr);
    auto channel = Connection::accept(resources_, arrival_, private_data, receives, handler);
    if (channel) arrival_.ticket.reset();
    return channel;
  }

  void reject(Bytes private_data) override { answer_no(private_data); }

 private:
  void answer_no(Bytes private_data) {
    if (!arrival_.id) return;
    CHECK(private_data.size() <= kRejectDataBytesMax);
    rdma_reject(arrival_.id.get(), private_data.data(), static_cast<uint8_t>(private_data.size()));
    arrival_.id.reset();
    arrival_.events.reset();
    arrival_.ticket.reset();
  }

  Resources& resources_;
  Arrival arrival_;
};

}  // namespace

Engine::Engine(EventLoop& loop, BufferPool& buffers, Options options)
    : loop_(loop), resources_(std::make_unique<Resources>(loop, buffers, std::move(options))) {}

Engine::~Engine() = default;

Dump Engine::dump() const { return resources_->dump(); }

const Counters& Engine::counters() const { return resources_->counters; }

std::unique_ptr<Request> Engine::adopt(Arrival arrival) {
  if (resources_->options.receive_budget->is_short()) {
    arrival.handshake.message_bytes_max = kLeanMessageBytesMax;
  }
  return std::make_unique<WaitingRequest>(*resources_, std::move(arrival));
}

}  // namespace rdmatgt::cm
