#include "target/service/image_place.h"

#include "config/rbd_path.h"
#include "target/cluster/image_store.h"

namespace rdmatgt::service::image {
namespace {

using SharedClient = std::shared_ptr<cluster::Client>;

struct Named {
  cluster::Address address;
  std::string snapshot;
};

Result<Named> parse(const Place& place) {
  return config::RbdPath::parse(place.path).map([&](const config::RbdPath& path) {
    return Named{
        {path.pool, path.space, path.image, place.ceph_conf, place.ceph_user, place.ceph_keyring},
        path.snapshot};
  });
}

// The gateway's own if it has one for that image, or else a new one.
Result<SharedClient> client_for(const cluster::Address& address, const cluster::Gateway* gateway) {
  const bool fits = gateway != nullptr && gateway->address() == address;
  if (SharedClient client = fits ? gateway->client() : nullptr) return client;
  return cluster::open_image(address).map([](auto made) { return SharedClient(std::move(made)); });
}

Result<SharedClient> client_of(const cluster::Gateway& gateway) {
  if (SharedClient client = gateway.client_for_io(false)) return client;
  return fail("image {} is not being served; see `rdmatgt status`", gateway.address().name());
}

}  // namespace

Sight look_at(const Place& place, const OpenStore& open) {
  const auto client = parse(place).and_then(
      [&](const Named& named) { return client_for(named.address, open.gateway.get()); });
  const auto facts = client.and_then([](const SharedClient& each) { return each->facts(); });
  // After the size, so that a shrinking is never seen without its mark.
  const auto stored =
      facts.and_then([&](const auto&) { return cluster::StoredLedger::read(**client); });
  // That the gateway was expelled says nothing about the image.
  if (!stored && stored.error().code == ENOTCONN && open.gateway) return image::look_at(place, {});
  if (!stored) return {pass_on(stored)};
  Sight sight{Facts{facts->size_bytes, facts->id}};
  if (open.gateway && open.fingerprint == facts->id) sight.of_open_store = *sight.at_path;
  if (stored->ledger.revision > 0) sight.shared_identity = stored->ledger.identity;
  sight.shrunk_to_bytes = stored->ledger.shrunk_to_bytes;
  return sight;
}

Result<> open(OpenStore& wanted, const GatewaySeat& seat) {
  auto gateway = parse(wanted.place).and_then([&](const Named& named) {
    return cluster::Gateway::open({named.address, seat.id, seat.identity}, *seat.events);
  });
  if (!gateway) return pass_on(gateway);
  wanted.gateway = std::move(*gateway);
  wanted.store = std::make_shared<cluster::ImageStore>(wanted.gateway, wanted.options.read_only);
  return {};
}

Result<> resize(cluster::Gateway& gateway, uint64_t size_bytes, bool shrinks) {
  return client_of(gateway).and_then([&](const SharedClient& client) {
    const auto mark = [&](cluster::Ledger& next) {
      if (next.revision > 0) next.shrunk_to_bytes = shrinks ? size_bytes : 0;
      return Result<>();
    };
    return cluster::edit_ledger(*client, mark).and_then([&](const auto&) {
      return client->resize(size_bytes, shrinks);
    });
  });
}

Result<bool> exists(const Place& place, const OpenStore& beside) {
  const auto named = parse(place);
  if (!named) return pass_on(named);
  const auto client = client_for(named->address, beside.gateway.get());
  if (!client) return client.error().code == ENOENT ? Result<bool>(false) : pass_on(client);
  return named->snapshot.empty() ? Result<bool>(true) : (*client)->has_snapshot(named->snapshot);
}

Result<> create(const Place& place, uint64_t size_bytes) {
  const auto named = parse(place);
  if (!named) return pass_on(named);
  if (!named->snapshot.empty()) return fail("{} names a snapshot; leave out the @", place.path);
  return cluster::connect(named->address).and_then([&](const auto& client) {
    return client->create_image(size_bytes);
  });
}

Result<> copy(cluster::Gateway& gateway, const Place& to) {
  const auto named = parse(to);
  const auto client = named.and_then([&](const Named&) { return client_of(gateway); });
  if (!client) return pass_on(client);
  return named->snapshot.empty() ? (*client)->clone_to(named->address)
                                 : (*client)->take_snapshot(named->snapshot);
}

Result<> remove(const Place& place) {
  const auto named = parse(place);
  if (!named) return pass_on(named);
  const bool is_snapshot = !named->snapshot.empty();
  const auto client = (is_snapshot ? cluster::open_image : cluster::connect)(named->address);
  if (!client) return pass_on(client);
  return is_snapshot ? (*client)->remove_snapshot(named->snapshot) : (*client)->remove_image();
}

}  // namespace rdmatgt::service::image
