#include "target/service/portals.h"

#include "target/iscsi/tcp/listener.h"
#include "target/iscsi/tcp/socket_stream.h"
#include "target/srp/discovery.h"

namespace rdmatgt::service {
namespace {

cm::Parameters reply_of(const config::Rep& rep) {
  return {rep.flow_control, rep.initiator_depth, rep.responder_resources, rep.rnr_retry_count,
          rep.srq};
}

}  // namespace

class Portals::Listening {
 public:
  Listening(Portals& owner, config::Portal portal)
      : owner_(owner), portal_(std::move(portal)), name_(portal_.name()) {
    if (is_tcp()) {
      tcp_.emplace(
          owner.loop_, portal_.endpoint, [this](UniqueFd socket) { pass_on(std::move(socket)); },
          [this] { report(); });
      return;
    }
    const bool srp = portal_.protocol == config::Protocol::kSrp;
    const cm::Listener::Options options{portal_.endpoint, reply_of(portal_.rep), srp};
    rdma_.emplace(
        owner.loop_, options, [this](const cm::Handshake& asked) { return choose(asked.device); },
        [this](const cm::ListenState&) { report(); });
    if (!srp) return;
    // Where this cannot listen, as on iWARP, the portal works all the same.
    discovery_.emplace(
        owner.loop_, portal_.endpoint,
        [this](const IpAddress& peer, Bytes request) { return answer(peer, request); },
        [](const cm::ListenState&) {});
  }

  bool is_tcp() const { return portal_.protocol == config::Protocol::kIscsi; }

  PortalStatus status() const {
    if (rdma_) return {portal_, rdma_->state()};
    return {portal_, {tcp_->listening(), tcp_->problem(), tcp_->problem_code()}};
  }

  void configure(const config::Portal& portal) {
    portal_ = portal;
    if (rdma_) rdma_->set_reply(reply_of(portal.rep));
  }

  void report() const {
    const cm::ListenState state = status().state;
    owner_.events_.report({.severity = state.problem.empty() ? Severity::kInfo : Severity::kWarning,
                           .kind = "link",
                           .message = state.problem.empty()
                                          ? fmt::format("portal {} listens", name_)
                                          : fmt::format("portal {}: {}", name_, state.problem),
                           .transport = std::string(config::to_string(portal_.protocol))});
  }

 private:
  void pass_on(UniqueFd socket) {
    IoThread& thread = owner_.threads_.choose(portal_.protocol, "");
    thread.loop->post([&thread, fd = socket.release(), name = name_] {
      thread.iscsi.serve(iscsi::tcp::make_socket_stream(*thread.loop, UniqueFd(fd)), name);
    });
  }

  cm::Listener::Destination choose(const std::string& device) {
    IoThread& thread = owner_.threads_.choose(portal_.protocol, device);
    const bool srp = portal_.protocol == config::Protocol::kSrp;
    return {&thread.rdma, [&thread, srp, name = name_](std::unique_ptr<cm::Request> request) {
              srp ? thread.srp.serve(std::move(request), name)
                  : thread.iscsi.serve(std::move(request), name);
            }};
  }

  std::optional<ByteVector> answer(const IpAddress& peer, Bytes request) const {
    if (!owner_.exports_) return std::nullopt;
    return srp::answer_discovery(*owner_.exports_, name_, peer, request);
  }

  Portals& owner_;
  config::Portal portal_;
  const std::string name_;
  std::optional<iscsi::tcp::Listener> tcp_;
  std::optional<cm::Listener> rdma_;
  std::optional<cm::SidrListener> discovery_;
};

Portals::Draft Portals::draft(const std::vector<config::Portal>& portals) {
  Draft draft;
  for (const config::Portal& portal : portals) {
    const auto found = open_.find(portal.name());
    draft[portal.name()] =
        found != open_.end() ? found->second : std::make_shared<Listening>(*this, portal);
  }
  return draft;
}

bool Portals::makes_room_for(const Listening& portal, const Draft& draft) const {
  const PortalStatus wanted = portal.status();
  return wanted.state.code == EADDRINUSE && std::ranges::any_of(open_, [&](const auto& entry) {
           return !draft.contains(entry.first) && entry.second->is_tcp() == portal.is_tcp() &&
                  entry.second->status().config.endpoint.port == wanted.config.endpoint.port;
         });
}

std::vector<PortalStatus> Portals::new_problems(const Draft& draft) const {
  std::vector<PortalStatus> problems;
  for (const auto& [name, portal] : draft) {
    if (open_.contains(name) || makes_room_for(*portal, draft)) continue;
    if (PortalStatus status = portal->status(); !status.state.listening) {
      problems.push_back(std::move(status));
    }
  }
  return problems;
}

void Portals::commit(Draft draft, std::shared_ptr<const access::Exports> exports) {
  exports_ = std::move(exports);
  std::erase_if(open_, [&](const auto& entry) { return !draft.contains(entry.first); });
  for (const config::Portal& portal : exports_->portals()) {
    const auto [entry, fresh] = open_.emplace(portal.name(), draft.at(portal.name()));
    entry->second->configure(portal);
    if (!fresh) continue;
    if (entry->second->status().state.code == EADDRINUSE) {
      draft.erase(portal.name());
      entry->second.reset();
      entry->second = std::make_shared<Listening>(*this, portal);
    }
    entry->second->report();
  }
}

std::vector<PortalStatus> Portals::status() const {
  std::vector<PortalStatus> all;
  all.reserve(open_.size());
  for (const auto& [name, portal] : open_) all.push_back(portal->status());
  return all;
}

}  // namespace rdmatgt::service
