#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "cm/channel.h"
#include "cm/engine.h"

// Listeners belong to the control thread. None fails to be made: each tries once in its
// constructor, keeps trying while it cannot listen, and follows an address or a device that comes
// late, goes or moves.
namespace rdmatgt::cm {

class Binding;

struct ListenState {
  bool listening = false;
  std::string problem;  // Why not, and how to mend that.
  int code = 0;         // The errno value behind the problem, such as EADDRINUSE.
  std::string device;   // Empty for a wildcard address.
  bool operator==(const ListenState&) const = default;
};

// Called for each change after the constructor's first try.
using StateChanged = std::function<void(const ListenState&)>;

// Refuses values that a REP cannot carry.
Result<> validate(const Parameters& reply);

// The service ID under which a port is reached by native InfiniBand connections.
constexpr uint64_t native_service_id(uint16_t port) { return 0x013f0000U + port; }

// Takes REQs and passes each to an I/O thread. Connections outlive their listener.
class Listener {
 public:
  struct Options {
    Endpoint endpoint;
    Parameters reply;
    // Also take REQs that carry no IP address, under native_service_id(), where the address is on
    // an InfiniBand port or is a wildcard.
    bool native_infiniband = false;
    // Past this many unanswered requests, more are rejected at once.
    unsigned waiting_max = 1024;
  };

  struct Destination {
    Engine* engine = nullptr;
    std::function<void(std::unique_ptr<Request>)> serve;  // Called on the engine's thread.
  };
  using Choose = std::function<Destination(const Handshake&)>;

  Listener(EventLoop& loop, Options options, Choose choose, StateChanged changed);
  Listener(const Listener&) = delete;
  ~Listener();

  const ListenState& state() const;
  // Null where the listener takes no native connections.
  const ListenState* native_state() const;
  // For later connections.
  void set_reply(const Parameters& reply) { options_.reply = reply; }

 private:
  struct Waiting;
  template <class Address>
  std::unique_ptr<Binding> bind(const Address& address, StateChanged changed);
  void take(Arrival arrival);
  void follow_with_native();

  EventLoop& loop_;
  Options options_;
  Choose choose_;
  std::shared_ptr<Waiting> waiting_;
  std::unique_ptr<Binding> binding_;
  std::unique_ptr<Binding> native_binding_;
};

// The private data of a SIDR REQ after the IP header, and of a SIDR REP. Both arrive padded.
constexpr size_t kSidrRequestBytesMax = 180;
constexpr size_t kSidrReplyBytesMax = 136;

// Answers service ID resolution (RDMA_PS_UDP), which iWARP does not have.
class SidrListener {
 public:
  // Returns the reply's private data, or nothing to refuse.
  using Answer = std::function<std::optional<ByteVector>(const IpAddress& peer, Bytes request)>;

  SidrListener(EventLoop& loop, const Endpoint& endpoint, Answer answer, StateChanged changed);
  SidrListener(const SidrListener&) = delete;
  ~SidrListener();

  const ListenState& state() const;

 private:
  std::unique_ptr<Binding> binding_;
};

}  // namespace rdmatgt::cm
