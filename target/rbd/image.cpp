#include <fmt/format.h>

#include <array>
#include <vector>

#include "target/rbd/ceph_client.h"

namespace rdmatgt::rbd {
namespace {

using cluster::Transfer;

constexpr uint64_t kFeatures = RBD_FEATURE_LAYERING | RBD_FEATURE_DEEP_FLATTEN;
// The lock would bounce between gateways, and the others need it. In the order of disabling.
constexpr auto kUnsuitableFeatures = std::to_array<std::pair<uint64_t, const char*>>(
    {{RBD_FEATURE_JOURNALING, "journaling"},
     {RBD_FEATURE_FAST_DIFF, "fast-diff"},
     {RBD_FEATURE_OBJECT_MAP, "object-map"},
     {RBD_FEATURE_EXCLUSIVE_LOCK, "exclusive-lock"}});
// A pool or an image can override the client's own values of these.
constexpr auto kNeededSettings = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"rbd_cache", "false"},
     {"rbd_plugins", ""},
     {"rbd_disable_zero_copy_writes", "true"},
     {"rbd_read_from_replica_policy", "default"}});

using Options = std::unique_ptr<void, decltype(&rbd_image_options_destroy)>;

Options new_image_options() {
  rbd_image_options_t options = nullptr;
  rbd_image_options_create(&options);
  rbd_image_options_set_uint64(options, RBD_IMAGE_OPTION_FEATURES, kFeatures);
  return {options, rbd_image_options_destroy};
}

int errno_of(ssize_t status) {
  return status >= 0 ? 0 : status == -ESHUTDOWN ? ENOTCONN : static_cast<int>(-status);
}

int submit(rbd_image_t image, const Transfer& transfer, rbd_completion_t completion) {
  const uint64_t offset = transfer.offset_bytes;
  const uint64_t length = transfer.length_bytes;
  char* data = reinterpret_cast<char*>(transfer.data.data());
  switch (transfer.kind) {
    case Transfer::Kind::kRead: return rbd_aio_read(image, offset, length, data, completion);
    case Transfer::Kind::kWrite: return rbd_aio_write(image, offset, length, data, completion);
    case Transfer::Kind::kWriteSame:
      return rbd_aio_writesame(image, offset, length, data, transfer.data.size(), completion, 0);
    case Transfer::Kind::kZero:
      return rbd_aio_write_zeroes(image, offset, length, completion,
                                  RBD_WRITE_ZEROES_FLAG_THICK_PROVISION, 0);
    // rbd_aio_discard would skip what is finer than its granularity.
    case Transfer::Kind::kDiscard:
      return rbd_aio_write_zeroes(image, offset, length, completion, 0, 0);
    case Transfer::Kind::kCompareAndWrite: break;
  }
  return static_cast<int>(rbd_aio_compare_and_write(
      image, offset, length, reinterpret_cast<const char*>(transfer.expected.data()), data,
      completion, nullptr, 0));
}

void finish(rbd_completion_t completion, void* argument) {
  const ssize_t status = rbd_aio_get_return_value(completion);
  rbd_aio_release(completion);
  auto& transfer = *static_cast<Transfer*>(argument);
  // librbd cuts a request short at the end of an image that has shrunk.
  const bool is_short = transfer.kind == Transfer::Kind::kRead && status >= 0 &&
                        static_cast<uint64_t>(status) < transfer.length_bytes;
  std::exchange(transfer.done, nullptr)(is_short ? ENODATA : errno_of(status));
}

}  // namespace

Result<> CephClient::create_image(uint64_t size_bytes) {
  const Options options = new_image_options();
  return check(rbd_create4(pool_.get(), address_.image.c_str(), size_bytes, options.get()),
               "create image");
}

Result<> CephClient::remove_image() {
  return check(rbd_remove(pool_.get(), address_.image.c_str()), "remove image");
}

Result<> CephClient::open_image() {
  const char* name = address_.image.c_str();
  // Also for read-only volumes: rbd_open_read_only would never hear of a new size.
  Result<> done = check(rbd_open(pool_.get(), name, &image_, nullptr), "open image");
  std::array<char, 128> cluster_id{};
  std::array<char, 128> image_id{};
  if (done) done = check(rbd_get_id(image_, image_id.data(), image_id.size()), "identify image");
  if (done) done = check(rados_cluster_fsid(cluster_, cluster_id.data(), 128), "identify image");
  if (!done) return done;
  id_ = fmt::format("rbd {} {} {} {}", cluster_id.data(), rados_ioctx_get_id(pool_.get()),
                    address_.space, image_id.data());
  ledger_ = fmt::format("rdmatgt.{}", image_id.data());
  return {};
}

Result<> CephClient::check_settings() const {
  std::vector<rbd_config_option_t> options(128);
  int count = static_cast<int>(options.size());
  int status = rbd_config_image_list(image_, options.data(), &count);
  if (status == -ERANGE) {
    options.resize(count);
    status = rbd_config_image_list(image_, options.data(), &count);
  }
  Result<> suitable = check(status, "read the settings of");
  if (!suitable) return suitable;
  for (const rbd_config_option_t& option : std::span(options).first(count)) {
    for (const auto& [key, value] : kNeededSettings) {
      if (key != option.name || value == option.value) continue;
      suitable = fail(
          "image {0} has {1} = {2}, which does not suit gateways; run `rbd config "
          "image set {0} {1} '{3}'`",
          address_.name(), key, option.value, value);
    }
  }
  rbd_config_image_list_cleanup(options.data(), count);
  return suitable;
}

Result<cluster::ImageFacts> CephClient::facts() {
  cluster::ImageFacts facts{id_};
  uint64_t features = 0;
  Result<> read = check(rbd_get_size(image_, &facts.size_bytes), "examine image");
  if (read) read = check(rbd_get_features(image_, &features), "examine image");
  if (read) read = check_settings();
  if (!read) return pass_on(read);

  std::vector<const char*> unsuitable;
  for (const auto& [bit, name] : kUnsuitableFeatures) {
    if ((features & bit) != 0) unsuitable.push_back(name);
  }
  if (!unsuitable.empty()) {
    return fail(
        "image {0} has an exclusive lock, which gateways cannot share; when nothing else uses it, "
        "run `rbd feature disable {0} {1}`",
        address_.name(), fmt::join(unsuitable, " "));
  }
  return facts;
}

Result<> CephClient::resize(uint64_t size_bytes, bool may_shrink) {
  const auto no_progress = [](uint64_t, uint64_t, void*) { return 0; };
  return check(rbd_resize2(image_, size_bytes, may_shrink, no_progress, nullptr), "resize image");
}

Result<bool> CephClient::has_snapshot(const std::string& name) {
  bool exists = false;
  return check(rbd_snap_exists(image_, name.c_str(), &exists), "list the snapshots of").map([&] {
    return exists;
  });
}

Result<> CephClient::take_snapshot(const std::string& name) {
  return check(rbd_snap_create(image_, name.c_str()), "take a snapshot of");
}

Result<> CephClient::remove_snapshot(const std::string& name) {
  return check(rbd_snap_remove(image_, name.c_str()), "remove a snapshot of");
}

// In format 2, a removed snapshot stays out of sight for as long as it has clones.
Result<> CephClient::clone_to(const Address& clone) {
  const auto pool = open_pool(clone);
  const std::string origin = fmt::format("rdmatgt-clone-{}-{}", instance(), clone.image);
  Result<> done = pool.and_then([&](const Pool&) { return take_snapshot(origin); });
  if (!done) return done;
  const Options options = new_image_options();
  rbd_image_options_set_uint64(options.get(), RBD_IMAGE_OPTION_CLONE_FORMAT, 2);
  done = check(rbd_clone3(pool_.get(), address_.image.c_str(), origin.c_str(), pool->get(),
                          clone.image.c_str(), options.get()),
               "create image", clone.name());
  rbd_snap_remove(image_, origin.c_str());
  return done;
}

void CephClient::start(Transfer& transfer) {
  rbd_completion_t completion = nullptr;
  rbd_aio_create_completion(&transfer, finish, &completion);
  if (const int status = submit(image_, transfer, completion); status < 0) {
    rbd_aio_release(completion);
    std::exchange(transfer.done, nullptr)(errno_of(status));
  }
}

}  // namespace rdmatgt::rbd
