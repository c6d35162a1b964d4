#include "target/service/place.h"

#include <sys/stat.h>

#include <filesystem>

#include "config/rbd_path.h"
#include "target/service/image_place.h"
#include "target/service/permission.h"

namespace rdmatgt::service {

Place Place::of(const config::Volume& volume) {
  return {volume.path, volume.ceph_conf.value_or(""), volume.ceph_user.value_or(""),
          volume.ceph_keyring.value_or("")};
}

Place Place::at(std::string other_path) const {
  Place other = *this;
  other.path = std::move(other_path);
  return other;
}

bool Place::is_image() const { return config::is_rbd_path(path); }

Sight look_at(const Place& place, const OpenStore& open) {
  if (place.is_image()) return image::look_at(place, open);
  Sight sight{volume::BackingFile::examine(place.path)};
  if (!sight.at_path) sight.at_path.error() = advise_on_opening(sight.at_path.error(), place.path);
  struct stat status {};
  if (::stat(place.path.c_str(), &status) == 0) sight.allocated_bytes = status.st_blocks * 512;
  if (!open.file) return sight;
  const volume::BackingFile& file = open.file->file();
  if (auto facts = file.facts()) {
    sight.open_store_deleted =
        !facts->is_device && ::fstat(file.fd(), &status) == 0 && status.st_nlink == 0;
    sight.of_open_store = std::move(*facts);
  }
  return sight;
}

Result<OpenStore> open_store(OpenStore wanted, const GatewaySeat& seat) {
  const std::string& path = wanted.place.path;
  std::string fingerprint;
  if (wanted.place.is_image()) {
    if (const auto opened = image::open(wanted, seat); !opened) return pass_on(opened);
    fingerprint = wanted.gateway->image().id;
  } else {
    auto file = volume::BackingFile::open(path, wanted.options);
    const auto facts = file.and_then([](const auto& opened) { return opened.facts(); });
    if (!facts) return tl::unexpected(advise_on_opening(facts.error(), path));
    fingerprint = facts->fingerprint;
    wanted.store = wanted.file = std::make_shared<volume::FileStore>(std::move(*file));
  }
  if (fingerprint != wanted.fingerprint)
    return fail("{} was replaced while it was being opened", path);
  return wanted;
}

Result<> resize_store(const OpenStore& open, uint64_t size_bytes, bool may_shrink) {
  const auto now = look_at(open.place, open).of_open_store;
  if (!now) return fail("{} cannot be examined", open.place.path);
  const bool shrinks = now->size_bytes > size_bytes;
  if (shrinks && !may_shrink) {
    return fail("{} has grown to {} bytes, so this would shrink it", open.place.path,
                now->size_bytes);
  }
  return open.gateway ? image::resize(*open.gateway, size_bytes, shrinks)
                      : open.file->file().resize(size_bytes);
}

Result<> require_free(const Place& place) {
  const std::string& path = place.path;
  struct stat status {};
  const Result<bool> exists = place.is_image() ? image::exists(place, {})
                                               : Result<bool>(::lstat(path.c_str(), &status) == 0);
  if (exists.value_or(false)) return fail("{} exists already, and is never overwritten", path);
  if (place.is_image()) return exists.map([](bool) {});
  const std::string folder = std::filesystem::path(path).parent_path();
  if (errno != ENOENT || ::access(folder.c_str(), W_OK) != 0) {
    return tl::unexpected(
        advise_on_creating(fail_errno(errno, "cannot create {}", path).value(), path));
  }
  return {};
}

bool is_gone(const Place& place, const OpenStore& beside) {
  if (place.is_image()) return !image::exists(place, beside).value_or(true);
  return ::access(place.path.c_str(), F_OK) != 0 && errno == ENOENT;
}

Result<> create_store(const Place& place, uint64_t size_bytes) {
  return place.is_image() ? image::create(place, size_bytes)
                          : volume::BackingFile::create(place.path, size_bytes);
}

Result<> copy_store(const OpenStore& open, const std::string& path) {
  return open.gateway ? image::copy(*open.gateway, open.place.at(path))
                      : open.file->file().reflink_to(path);
}

Result<> remove_store(const Place& place) {
  if (place.is_image()) return image::remove(place);
  if (::unlink(place.path.c_str()) != 0) return fail_errno(errno, "cannot remove {}", place.path);
  return {};
}

}  // namespace rdmatgt::service
