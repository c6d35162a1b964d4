#pragma once

#include <sched.h>

#include "base/bytes.h"
#include "config/values.h"

// Every key of the file, once. Loading, comparing and editing all walk these lists: `key` is called
// with the name, the member, the kind of value and, if the key must be there, kRequired.
namespace rdmatgt::config {

constexpr bool kRequired = true;

void visit_keys(Daemon& daemon, auto&& key) {
  key("state_dir", daemon.state_dir, values::path());
  key("control_socket", daemon.control_socket, values::path());
  key("cpus", daemon.cpus, values::number<unsigned>(0, CPU_SETSIZE - 1));
  key("io_uring", daemon.io_uring, values::flag());
  key("buffer_memory", daemon.buffer_memory_bytes, values::size(16 * kMiB));
  key("metrics", daemon.metrics, values::endpoint());
  key("admin_group", daemon.admin_group, values::text());
  key("observe_group", daemon.observe_group, values::text());
}

void visit_keys(Rep& rep, auto&& key) {
  key("flow_control", rep.flow_control, values::flag());
  // To librdmacm a depth of 255 means "the device's most". Writes need at least one RDMA READ.
  key("initiator_depth", rep.initiator_depth, values::number<uint8_t>(1, 254));
  key("responder_resources", rep.responder_resources, values::number<uint8_t>(0, 254));
  key("rnr_retry_count", rep.rnr_retry_count, values::number<uint8_t>(0, 7));
  key("srq", rep.srq, values::flag());
}

void visit_keys(Portal& portal, auto&& key) {
  key("protocol", portal.protocol, values::protocol(), kRequired);
  key("address", portal.endpoint.address, values::address(), kRequired);
  key("port", portal.endpoint.port, values::number<uint16_t>(1, UINT16_MAX));
  key("alua_group", portal.alua_group, values::number<uint16_t>(0, UINT16_MAX));
  key("alua_state", portal.alua_state, values::alua_state());
  visit_keys(portal.rep, key);
}

void visit_keys(Limits& limits, auto&& key) {
  key("max_iops", limits.iops, values::number<uint64_t>(0, 1'000'000'000));
  key("max_bandwidth", limits.bytes_per_second, values::bandwidth());
}

void visit_keys(Volume& volume, auto&& key) {
  key("path", volume.path, values::path(), kRequired);
  key("block_size", volume.block_bytes, values::block_size());
  key("write_cache", volume.write_cache, values::flag());
  key("thin", volume.thin, values::flag());
  key("read_only", volume.read_only, values::flag());
  key("wwn", volume.wwn, values::wwn());
  key("serial", volume.serial, values::serial());
  key("ceph_conf", volume.ceph_conf, values::path());
  key("ceph_user", volume.ceph_user, values::ceph_user());
  key("ceph_keyring", volume.ceph_keyring, values::path());
  visit_keys(volume.limits, key);
}

void visit_keys(Host& host, auto&& key) {
  key("iqn", host.iqns, values::host_iqn());
  key("srp_id", host.srp_ids, values::host_srp_id());
  key("address", host.addresses, values::subnet());
  const auto credentials = [&](const char* user, const char* secret, auto& member) {
    ChapCredentials flat = member.value_or(ChapCredentials{});
    key(user, flat.user, values::text());
    key(secret, flat.secret, values::secret());
    if (flat != ChapCredentials{}) member = std::move(flat);
  };
  credentials("chap_user", "chap_secret", host.chap);
  key("chap_secret_file", host.chap_secret_file, values::path());
  credentials("mutual_chap_user", "mutual_chap_secret", host.mutual_chap);
  key("mutual_chap_secret_file", host.mutual_chap_secret_file, values::path());
  visit_keys(host.limits, key);
}

// Beside "luns", which is a list of tables.
void visit_keys(Target& target, auto&& key) {
  key("iqn", target.iqn, values::target_iqn());
  key("srp_id", target.srp_id, values::target_srp_id());
}

void visit_keys(Lun& lun, auto&& key) {
  key("lun", lun.lun, values::number<uint16_t>(0, kLunMax), kRequired);
  key("volume", lun.volume, values::text(), kRequired);
  key("hosts", lun.hosts, values::text());
  key("read_only_hosts", lun.read_only_hosts, values::text());
}

}  // namespace rdmatgt::config
