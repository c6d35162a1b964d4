#include "tests/sim/server.h"

#include <algorithm>

namespace rdmatgt::sim {
namespace {

config::Portal portal_for(config::Protocol protocol) {
  return {protocol, {*IpAddress::parse("192.0.2.1"), config::default_port(protocol)}};
}

std::string host_name(size_t host) { return fmt::format("host{}", host); }
std::string volume_name(size_t volume) { return fmt::format("volume{}", volume); }

}  // namespace

std::string iqn_of(size_t host) { return "iqn.2027-01.test:" + host_name(host); }

Server::Server(testing::ManualThreads& threads, EventSink& events, const Backings& backings,
               const AccessTable& access, uint64_t buffer_bytes_max)
    : core_(events) {
  for (size_t i = 0; i < kVolumes; ++i) {
    const Backing& backing = backings[i];
    const std::string name = volume_name(i);
    auto opened = std::make_shared<volume::Volume>(name, backing.store, backing.latch, events);
    units_[i] =
        scsi::Unit::create({naa_of(i), name}, {name, backing.size_bytes, backing.write_cache},
                           std::move(opened), backing.host_state, events)
            .value();
    units_[i]->limit().set(backing.iops_max, 0);
  }
  const auto exports = exports_for(access);
  for (size_t i = 0; i < threads.size(); ++i) {
    threads_.emplace_back(*this, threads[i], exports, buffer_bytes_max);
  }
}

std::shared_ptr<const access::Exports> Server::exports_for(const AccessTable& access) const {
  const std::string guarded(kChapHost);
  std::vector<access::Host> hosts = {{{.name = guarded,
                                       .iqns = {"iqn.2027-01.test:" + guarded},
                                       .chap = {{"user", "the host's secret"}},
                                       .mutual_chap = {{"target", "the target's secret"}}}}};
  for (size_t host = 0; host < kStranger; ++host) {
    hosts.push_back({{host_name(host), {iqn_of(host)}, {fmt::format("{:016x}", guid_of(host))}}});
  }
  access::Target target{"target", std::string(kTargetIqn), kTargetSrpId, {}, {1, 2, 3}};
  std::map<std::string, std::shared_ptr<scsi::Unit>> units;
  for (size_t i = 0; i < kVolumes; ++i) {
    config::Lun lun{static_cast<uint16_t>(i), volume_name(i), {guarded}};
    for (size_t host = 0; host < kStranger; ++host) {
      if (access[host][i] == Access::kWrite) lun.hosts.push_back(host_name(host));
      if (access[host][i] == Access::kRead) lun.read_only_hosts.push_back(host_name(host));
    }
    units[lun.volume] = units_[i];
    target.luns.push_back(std::move(lun));
  }
  using enum config::Protocol;
  return std::make_shared<const access::Exports>(
      std::vector{portal_for(kSrp), portal_for(kIser), portal_for(kIscsi)}, std::move(hosts),
      std::vector{std::move(target)}, std::move(units));
}

void Server::serve(size_t thread, config::Protocol protocol, std::unique_ptr<cm::Request> request) {
  const std::string portal = portal_for(protocol).name();
  if (protocol == config::Protocol::kSrp) {
    threads_[thread].srp.serve(std::move(request), portal);
  } else {
    threads_[thread].iscsi.serve(std::move(request), portal);
  }
}

void Server::serve(size_t thread, std::unique_ptr<iscsi::tcp::Stream> stream) {
  threads_[thread].iscsi.serve(std::move(stream), portal_for(config::Protocol::kIscsi).name());
}

Async<> Server::reconfigure(AccessTable access) {
  const auto exports = exports_for(access);
  const std::function<Async<>(scsi::Worker&)> update = [&](scsi::Worker& worker) {
    for (Thread& thread : threads_) {
      if (&thread.worker == &worker) thread.roster.update(exports);
    }
    return scsi::Session::settle(worker);
  };
  co_await threads_[0].worker.on_every_worker(update);
}

Async<> Server::shutdown() {
  std::vector<Async<>> stops;
  for (Thread& thread : threads_) {
    stops.push_back(thread.srp.shutdown());
    stops.push_back(thread.iscsi.shutdown());
  }
  for (Async<>& stop : stops) co_await stop;
}

}  // namespace rdmatgt::sim
