#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/result.h"

// All that the daemon knows of Ceph. A loadable module implements it.
namespace rdmatgt::cluster {

// An image, and how to reach its cluster. Whatever is empty is found as Ceph's own tools find it.
struct Address {
  std::string name() const { return pool + "/" + (space.empty() ? "" : space + "/") + image; }
  bool operator==(const Address&) const = default;

  std::string pool;
  std::string space;  // A RADOS namespace.
  std::string image;
  std::string conf;
  std::string user;
  std::string keyring;
};

struct ImageFacts {
  std::string id;  // Unique over all clusters, and the same after a rename.
  uint64_t size_bytes = 0;
};

struct Transfer {
  enum class Kind : uint8_t { kRead, kWrite, kWriteSame, kZero, kDiscard, kCompareAndWrite };

  Kind kind = Kind::kRead;
  uint64_t offset_bytes = 0;
  uint64_t length_bytes = 0;
  MutableBytes data;
  Bytes expected;
  // Called on any thread with 0 or an errno value: EILSEQ for a mismatch, and ENOTCONN once this
  // client is on the blocklist.
  std::function<void(int)> done;
};

// One connection to a cluster, for one image. The blocklist works on connections, so each image has
// its own. Any thread may call it. All calls but start() may block for ever, and so may its end.
class Client {
 public:
  virtual ~Client() = default;

  virtual Result<> create_image(uint64_t size_bytes) = 0;
  virtual Result<> remove_image() = 0;
  // The rest needs this.
  virtual Result<> open_image() = 0;

  // Fails for an image that several gateways cannot share, and names the fix.
  virtual Result<ImageFacts> facts() = 0;
  virtual Result<> resize(uint64_t size_bytes, bool may_shrink) = 0;
  virtual Result<bool> has_snapshot(const std::string& name) = 0;
  virtual Result<> take_snapshot(const std::string& name) = 0;
  virtual Result<> remove_snapshot(const std::string& name) = 0;
  virtual Result<> clone_to(const Address& clone) = 0;
  // `transfer` stays in place until it is done. A write that is done is durable.
  virtual void start(Transfer& transfer) = 0;

  // The ledger is an object beside the image. It reads as empty if it does not exist.
  virtual Result<std::string> read_ledger() = 0;
  // Atomically. False if it no longer begins with `before`, or exists though that is empty.
  virtual Result<bool> replace_ledger(const std::string& before, const std::string& after) = 0;

  // Answers the questions of all clients, this one too. `answer` must not block. A second call
  // renews the registration, which the cluster drops when it has lost touch.
  using Answerer = std::function<std::string(std::string_view question)>;
  virtual Result<> listen(Answerer answer) = 0;
  // The answers that came within a second, by instance.
  virtual Result<std::map<uint64_t, std::string>> ask(const std::string& question) = 0;

  // Each names this connection, and no later one.
  virtual uint64_t instance() = 0;
  virtual Result<std::string> network_address() = 0;
  virtual Result<> blocklist(const std::string& network_address, std::chrono::seconds period) = 0;
  // After this, an OSD takes no request from this client before it knows the present blocklist.
  virtual Result<> learn_blocklist() = 0;
};

// What the module exports, as rdmatgt_rbd_module.
struct Module {
  const char* version;
  Result<std::unique_ptr<Client>> (*connect)(const Address& address);
};

// Loads the module at first use.
Result<std::unique_ptr<Client>> connect(const Address& address);
// connect(), and open_image().
Result<std::unique_ptr<Client>> open_image(const Address& address);

}  // namespace rdmatgt::cluster
