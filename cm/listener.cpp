#include "cm/listener.h"

#include <endian.h>

#include "cm/arrival.h"
#include "cm/binding.h"

namespace rdmatgt::cm {
namespace {

constexpr uint8_t kRetryCountMax = 7;
// librdmacm takes 255 to mean "whatever the peer asks".
constexpr uint8_t kDepthMax = 254;

Handshake read_handshake(const rdma_cm_id& id, CmEvent event) {
  const rdma_conn_param& seen = event.parameters;
  return {.device = device_name(id),
          .port = id.port_num,
          .fabric = fabric_of(id),
          .local = Endpoint::from_sockaddr(&id.route.addr.src_addr),
          .peer = Endpoint::from_sockaddr(&id.route.addr.dst_addr),
          // The event has the two depths the other way round from the wire.
          .request = {.flow_control = seen.flow_control != 0,
                      .initiator_depth = seen.responder_resources,
                      .responder_resources = seen.initiator_depth,
                      .rnr_retry_count = seen.rnr_retry_count,
                      .srq = seen.srq != 0},
          .request_retry_count = seen.retry_count,
          .request_data = std::move(event.private_data)};
}

void answer_sidr(rdma_cm_id& id, Bytes request, const SidrListener::Answer& answer) {
  const auto peer = Endpoint::from_sockaddr(&id.route.addr.dst_addr);
  const auto reply = peer ? answer(peer->address, request) : std::nullopt;
  if (!reply) {
    rdma_reject(&id, nullptr, 0);
    return;
  }
  CHECK(reply->size() <= kSidrReplyBytesMax);
  rdma_conn_param parameters{.private_data = reply->data(),
                             .private_data_len = static_cast<uint8_t>(reply->size())};
  rdma_accept(&id, &parameters);  // If the reply is lost, the peer asks again.
}

}  // namespace

Result<> validate(const Parameters& reply) {
  if (reply.rnr_retry_count > kRetryCountMax) {
    return fail("rnr_retry_count is {}, but must be 0 to {}", reply.rnr_retry_count,
                kRetryCountMax);
  }
  if (reply.initiator_depth == 0 || reply.initiator_depth > kDepthMax) {
    return fail("initiator_depth is {}, but must be 1 to {}", reply.initiator_depth, kDepthMax);
  }
  if (reply.responder_resources > kDepthMax) {
    return fail("responder_resources is {}, but must be 0 to {}", reply.responder_resources,
                kDepthMax);
  }
  return {};
}

// Each unanswered request holds a reference, so the use count is their number, plus one.
struct Listener::Waiting {};

Listener::Listener(EventLoop& loop, Options options, Choose choose, StateChanged changed)
    : loop_(loop),
      options_(std::move(options)),
      choose_(std::move(choose)),
      waiting_(std::make_shared<Waiting>()) {
  binding_ = bind(options_.endpoint, [this, changed = std::move(changed)](const ListenState& now) {
    follow_with_native();
    if (changed) changed(now);
  });
  follow_with_native();
}

Listener::~Listener() = default;

const ListenState& Listener::state() const { return binding_->state(); }

const ListenState* Listener::native_state() const {
  return native_binding_ ? &native_binding_->state() : nullptr;
}

template <class Address>
std::unique_ptr<Binding> Listener::bind(const Address& address, StateChanged changed) {
  const auto on_request = [this](CmId id, CmEvent event) {
    // Destroying the ID rejects the request.
    if (waiting_.use_count() > options_.waiting_max) return;
    auto events = open_event_channel();
    if (!events || rdma_migrate_id(id.get(), events->get()) != 0) return;
    Handshake handshake = read_handshake(*id, std::move(event));
    handshake.reply = options_.reply;
    take({std::move(*events), std::move(id), std::move(handshake), waiting_});
  };
  const rdma_port_space space = std::is_same_v<Address, Endpoint> ? RDMA_PS_TCP : RDMA_PS_IB;
  return std::make_unique<Binding>(loop_, address, space, on_request, std::move(changed));
}

void Listener::take(Arrival arrival) {
  const Destination destination = choose_(arrival.handshake);
  if (destination.engine == nullptr) return;
  auto shared = std::make_shared<Arrival>(std::move(arrival));
  destination.engine->loop().post([destination, shared = std::move(shared)] {
    destination.serve(destination.engine->adopt(std::move(*shared)));
  });
}

void Listener::follow_with_native() {
  native_binding_.reset();
  const rdma_cm_id* id = binding_->id();
  if (!options_.native_infiniband || id == nullptr) return;
  sockaddr_ib address{.sib_family = AF_IB,
                      .sib_pkey = 0xffff,
                      .sib_sid = htobe64(native_service_id(options_.endpoint.port)),
                      .sib_sid_mask = ~uint64_t{0}};
  if (!options_.endpoint.address.is_wildcard()) {
    if (id->verbs == nullptr || fabric_of(*id) != Fabric::kInfiniBand) return;
    address.sib_pkey = id->route.addr.addr.ibaddr.pkey;
    std::memcpy(&address.sib_addr, &id->route.addr.addr.ibaddr.sgid, sizeof address.sib_addr);
  }
  native_binding_ = bind(address, nullptr);
}

SidrListener::SidrListener(EventLoop& loop, const Endpoint& endpoint, Answer answer,
                           StateChanged changed)
    : binding_(std::make_unique<Binding>(
          loop, endpoint, RDMA_PS_UDP,
          [answer = std::move(answer)](CmId id, const CmEvent& event) {
            answer_sidr(*id, event.private_data, answer);
          },
          std::move(changed))) {}

SidrListener::~SidrListener() = default;

const ListenState& SidrListener::state() const { return binding_->state(); }

}  // namespace rdmatgt::cm
