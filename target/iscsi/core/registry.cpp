#include "target/iscsi/core/registry.h"

#include <algorithm>

namespace rdmatgt::iscsi {
namespace {

// A thread with so few is not where the crowd is, and may hold nothing but real hosts.
constexpr size_t kSparedPerThread = 8;

}  // namespace

void Registry::add(std::unique_ptr<Datamover> mover, Peer peer) {
  if (stopping_) return;
  if (shared_.crowded() && lobby_size_ >= kSparedPerThread) evict();
  auto owned = std::make_unique<Connection>(*this, std::move(mover), std::move(peer));
  Connection& connection = *owned;
  connections_.emplace(&connection, std::move(owned));
  lobby_[connection.address()].push_back(&connection);
  ++lobby_size_;
  shared_.note_arrival();
  connection.start();
}

// The address with the most connections gives up its oldest, so that a flood displaces itself.
void Registry::evict() {
  const auto busiest = std::ranges::max_element(lobby_, [](const auto& left, const auto& right) {
    if (left.second.size() != right.second.size()) return left.second.size() < right.second.size();
    return left.second.front()->arrival() > right.second.front()->arrival();
  });
  Connection& victim = *busiest->second.front();
  leave_lobby(victim);
  victim.evict();
}

void Registry::leave_lobby(Connection& connection) {
  const auto group = lobby_.find(connection.address());
  if (group == lobby_.end()) return;
  const auto place = std::ranges::find(group->second, &connection);
  if (place == group->second.end()) return;
  group->second.erase(place);
  if (group->second.empty()) lobby_.erase(group);
  --lobby_size_;
  shared_.note_departure();
}

void Registry::destroy(Connection& connection) {
  leave_lobby(connection);
  connections_.erase(&connection);
  departure_.notify_all();
}

Async<> Registry::shutdown() {
  stopping_ = true;
  for (const auto& [key, connection] : connections_) connection->stop();
  while (!connections_.empty()) co_await departure_.wait();
}

}  // namespace rdmatgt::iscsi
