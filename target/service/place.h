#pragma once

#include <memory>
#include <optional>
#include <string>

#include "config/schema.h"
#include "target/cluster/gateway.h"
#include "target/volume/file_store.h"

// The two kinds of store, files and Ceph's images, as administration sees them. These calls block.
namespace rdmatgt::service {

using Facts = volume::BackingFile::Facts;

// A path, and for an image the way to its cluster.
struct Place {
  static Place of(const config::Volume& volume);
  // Another path, on the same cluster.
  Place at(std::string other_path) const;
  bool is_image() const;
  bool operator==(const Place&) const = default;

  std::string path;
  std::string ceph_conf;
  std::string ceph_user;
  std::string ceph_keyring;
};

struct OpenStore {
  Place place;
  volume::BackingFile::Options options;
  std::string fingerprint;
  std::shared_ptr<volume::Store> store;
  // With a store, one of these is set.
  std::shared_ptr<volume::FileStore> file;
  std::shared_ptr<cluster::Gateway> gateway;
};

struct Sight {
  Result<Facts> at_path = fail_errno(ETIMEDOUT, "its disk does not answer");
  uint64_t allocated_bytes = 0;  // Of the file at the path.
  std::optional<Facts> of_open_store;
  bool open_store_deleted = false;
  // What an image's gateways have agreed on, once it has had one.
  std::optional<cluster::DiskIdentity> shared_identity;
  uint64_t shrunk_to_bytes = 0;
};

// What an image is opened with.
struct GatewaySeat {
  std::string id;
  cluster::DiskIdentity identity;
  EventSink* events = nullptr;
};

// Looks at a place, and at the store that was opened through it, if there is one.
Sight look_at(const Place& place, const OpenStore& open);
Result<OpenStore> open_store(OpenStore wanted, const GatewaySeat& seat);
Result<> resize_store(const OpenStore& open, uint64_t size_bytes, bool may_shrink);

// These take a snapshot's place too. `beside` may be the open store that it is a snapshot of.
Result<> require_free(const Place& place);
bool is_gone(const Place& place, const OpenStore& beside);
Result<> create_store(const Place& place, uint64_t size_bytes);
// Pause the volume's writes around it.
Result<> copy_store(const OpenStore& open, const std::string& path);
// Undoes one of the two above.
Result<> remove_store(const Place& place);

}  // namespace rdmatgt::service
