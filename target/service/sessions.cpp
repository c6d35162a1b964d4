#include "target/service/sessions.h"

#include <algorithm>
#include <map>

namespace rdmatgt::service {
namespace {

constexpr size_t kCommandsForEachChannel = 256;

std::vector<SessionView> read_sessions(IoThread& thread) {
  std::vector<SessionView> views;
  for (const access::Session& session : thread.roster.sessions()) {
    ChannelView channel{.id = session.serial(),
                        .thread = thread.index,
                        .rdma_channel = session.connection().channel_id(),
                        .closing = session.closing(),
                        .commands = session.tasks().size(),
                        .parameters = session.connection().parameters()};
    views.push_back({.id = session.nexus_serial(),
                     .login = session.login(),
                     .nexus = session.nexus_id(),
                     .host = session.grant().host,
                     .target = session.target(),
                     .authenticated = session.authenticated(),
                     .start = session.start(),
                     .traffic = session.traffic(),
                     .channels = {std::move(channel)}});
  }
  return views;
}

std::vector<CommandView> read_commands(IoThread& thread) {
  std::vector<CommandView> views;
  const Instant now = Clock::now();
  for (const access::Session& session : thread.roster.sessions()) {
    size_t count = 0;
    for (const scsi::Task& task : session.tasks()) {
      if (++count > kCommandsForEachChannel) break;
      views.push_back({.session = session.nexus_serial(),
                       .host = session.grant().host,
                       .volume = scsi::Session::volume_of(task),
                       .tag = task.tag,
                       .cdb = task.cdb,
                       .bytes = std::max(task.in_bytes, task.out_bytes),
                       .phase = task.phase(),
                       .aborted = task.aborted(),
                       .age = now - task.arrival()});
    }
  }
  return views;
}

Async<> disconnect_here(IoThread& thread, const std::vector<uint64_t>& ids,
                        const std::string& reason) {
  for (access::Session& session : thread.roster.sessions()) {
    if (std::ranges::binary_search(ids, session.nexus_serial())) {
      session.dismiss(reason);
    }
  }
  co_return;
}

}  // namespace

Async<std::vector<SessionView>> list_sessions(IoThreads& threads) {
  auto parts = co_await threads.collect(read_sessions);
  std::map<uint64_t, SessionView> by_id;
  for (auto& part : parts) {
    for (SessionView& view : part) {
      const auto found = by_id.find(view.id);
      if (found == by_id.end()) {
        by_id[view.id] = std::move(view);
        continue;
      }
      found->second.start = std::min(found->second.start, view.start);
      found->second.traffic += view.traffic;
      found->second.channels.push_back(std::move(view.channels.front()));
    }
  }
  std::vector<SessionView> sessions;
  sessions.reserve(by_id.size());
  for (auto& [id, view] : by_id) sessions.push_back(std::move(view));
  co_return sessions;
}

Async<std::vector<CommandView>> list_commands(IoThreads& threads) {
  auto parts = co_await threads.collect(read_commands);
  std::vector<CommandView> commands;
  for (auto& part : parts) std::ranges::move(part, std::back_inserter(commands));
  std::ranges::sort(commands, std::greater{}, &CommandView::age);
  co_return commands;
}

Async<> disconnect_sessions(IoThreads& threads, std::vector<uint64_t> ids, std::string reason) {
  std::ranges::sort(ids);
  return threads.on_each([ids = std::move(ids), reason = std::move(reason)](IoThread& thread) {
    return disconnect_here(thread, ids, reason);
  });
}

}  // namespace rdmatgt::service
