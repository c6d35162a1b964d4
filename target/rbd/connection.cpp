#include <array>

#include "target/rbd/ceph_client.h"

namespace rdmatgt::rbd {
namespace {

// These win over ceph.conf.
constexpr auto kSettings = std::to_array<std::pair<const char*, const char*>>({
    // Another gateway must see each write at once.
    {"rbd_cache", "false"},
    {"rbd_plugins", ""},
    {"rbd_read_from_replica_policy", "default"},
    // A write that has timed out could still land.
    {"rados_osd_op_timeout", "0"},
    {"rbd_io_scheduler", "none"},
    // Without the copy, librbd 16 never ends some of the writes of a blocklisted client.
    {"rbd_disable_zero_copy_writes", "true"},
    {"client_mount_timeout", "8"},
});

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace

Result<std::unique_ptr<cluster::Client>> CephClient::connect(const Address& address) {
  auto client = std::make_unique<CephClient>(address);
  auto pool = client->reach_cluster().and_then([&] { return client->open_pool(address); });
  if (!pool) return pass_on(pool);
  client->pool_ = std::move(*pool);
  return client;
}

CephClient::~CephClient() {
  if (watch_) rados_unwatch2(pool_.get(), *watch_);
  if (answer_) rados_watch_flush(cluster_);
  if (image_ != nullptr) rbd_close(image_);
  pool_.reset();
  if (cluster_ != nullptr) rados_shutdown(cluster_);
}

Result<> CephClient::check(int status, std::string_view action, std::string_view object) {
  if (status >= 0) return {};
  if (status == -ESHUTDOWN) {
    return tl::unexpected(Error{"this gateway was put on Ceph's blocklist", ENOTCONN});
  }
  auto failure = fail_errno(-status, "cannot {} {}", action, object);
  if (status == -EPERM || status == -EACCES) {
    failure.value().message += "; the Ceph user needs mon 'profile rbd' and osd 'profile rbd'";
  }
  return failure;
}

Result<> CephClient::reach_cluster() {
  int status = rados_create(&cluster_, or_null(address_.user));
  if (status < 0) return check(status, "make a client for");
  status = rados_conf_read_file(cluster_, or_null(address_.conf));
  // Without a file, CEPH_ARGS or DNS may still name the monitors.
  const bool has_file = status >= 0;
  if (!has_file && (status != -ENOENT || !address_.conf.empty())) {
    return fail("cannot read {}: {}", address_.conf.empty() ? "ceph.conf" : address_.conf,
                errno_text(-status));
  }
  status = rados_conf_parse_env(cluster_, nullptr);
  if (status < 0) return check(status, "use CEPH_ARGS for");
  if (!address_.keyring.empty()) rados_conf_set(cluster_, "keyring", address_.keyring.c_str());
  for (const auto& [key, value] : kSettings) {
    if (auto set = check(rados_conf_set(cluster_, key, value), "set", key); !set) return set;
  }

  status = rados_connect(cluster_);
  if (status >= 0) return {};
  if (status == -ETIMEDOUT) return fail_errno(ETIMEDOUT, "no monitor of the Ceph cluster answers");
  if (!has_file) {
    return fail("found no Ceph cluster; put its ceph.conf in /etc/ceph, or set ceph_conf");
  }
  return fail(
      "cannot log in to Ceph as client.{} ({}); check the monitors in ceph.conf, and that the "
      "daemon's user can read that user's keyring",
      address_.user.empty() ? "admin" : address_.user, errno_text(-status));
}

Result<CephClient::Pool> CephClient::open_pool(const Address& address) const {
  rados_ioctx_t pool = nullptr;
  const int status = rados_ioctx_create(cluster_, address.pool.c_str(), &pool);
  if (auto opened = check(status, "open pool", address.pool); !opened) return pass_on(opened);
  rados_ioctx_set_namespace(pool, address.space.c_str());
  rados_set_pool_full_try(pool);  // A full pool then fails writes, in place of holding them.
  return Pool(pool, rados_ioctx_destroy);
}

uint64_t CephClient::instance() { return rados_get_instance_id(cluster_); }

Result<std::string> CephClient::network_address() {
  char* text = nullptr;
  return check(rados_getaddrs(cluster_, &text), "learn its own address for").map([&] {
    std::string address = text;
    rados_buffer_free(text);
    return address;
  });
}

Result<> CephClient::blocklist(const std::string& network_address, std::chrono::seconds period) {
  std::string text = network_address;
  return check(rados_blocklist_add(cluster_, text.data(), period.count()), "blocklist", text);
}

Result<> CephClient::learn_blocklist() {
  return check(rados_wait_for_latest_osdmap(cluster_), "get the cluster's map for");
}

}  // namespace rdmatgt::rbd

extern "C" [[gnu::visibility("default")]] const rdmatgt::cluster::Module rdmatgt_rbd_module{
    RDMATGT_VERSION, rdmatgt::rbd::CephClient::connect};
