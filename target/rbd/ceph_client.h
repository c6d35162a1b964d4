#pragma once

#include <rados/librados.h>
#include <rbd/librbd.h>

#include "target/cluster/client.h"

namespace rdmatgt::rbd {

using cluster::Address;

// A cluster::Client on librados and librbd.
class CephClient final : public cluster::Client {
 public:
  static Result<std::unique_ptr<Client>> connect(const Address& address);
  explicit CephClient(Address address) : address_(std::move(address)) {}
  CephClient(const CephClient&) = delete;
  ~CephClient() override;

  // connection.cpp
  uint64_t instance() override;
  Result<std::string> network_address() override;
  Result<> blocklist(const std::string& network_address, std::chrono::seconds period) override;
  Result<> learn_blocklist() override;

  // image.cpp
  Result<> create_image(uint64_t size_bytes) override;
  Result<> remove_image() override;
  Result<> open_image() override;
  Result<cluster::ImageFacts> facts() override;
  Result<> resize(uint64_t size_bytes, bool may_shrink) override;
  Result<bool> has_snapshot(const std::string& name) override;
  Result<> take_snapshot(const std::string& name) override;
  Result<> remove_snapshot(const std::string& name) override;
  Result<> clone_to(const Address& clone) override;
  void start(cluster::Transfer& transfer) override;

  // ledger_object.cpp
  Result<std::string> read_ledger() override;
  Result<bool> replace_ledger(const std::string& before, const std::string& after) override;
  Result<> listen(Answerer answer) override;
  Result<std::map<uint64_t, std::string>> ask(const std::string& question) override;

 private:
  using Pool = std::unique_ptr<void, decltype(&rados_ioctx_destroy)>;

  Result<> reach_cluster();
  Result<Pool> open_pool(const Address& address) const;
  Result<> check_settings() const;
  // `status` is what a call of Ceph's returned.
  static Result<> check(int status, std::string_view action, std::string_view object);
  Result<> check(int status, std::string_view action) const {
    return check(status, action, address_.name());
  }

  const Address address_;
  rados_t cluster_ = nullptr;
  Pool pool_{nullptr, rados_ioctx_destroy};
  rbd_image_t image_ = nullptr;
  std::string id_;
  std::string ledger_;
  std::optional<uint64_t> watch_;
  Answerer answer_;
};

}  // namespace rdmatgt::rbd
