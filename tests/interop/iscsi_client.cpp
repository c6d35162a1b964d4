// What libiscsi's own tools cannot do. Any failure ends it with status 1.
//
//   iscsi_client INITIATOR URL count CLIENTS ROUNDS
//     In each round, all clients read a counter in block 0 and try at once to raise it with COMPARE
//     AND WRITE. It prints how many tries won and how many lost.
//   iscsi_client INITIATOR URL hold SESSIONS
//     Logs in up to that many times, prints how often it could and why not, and waits.
//   iscsi_client INITIATOR URL reconnect TIMES
//   iscsi_client INITIATOR URL send CDB [DATA]
//     Sends one command, in hex, past any unit attention. It prints the status and the sense key,
//     or for a good status "good" and what came back.
//
// With URLs joined by commas, the sessions take them in turn.
// `count` and `hold` stay logged in until standard input ends.

#include <fmt/core.h>
#include <iscsi/iscsi.h>
#include <iscsi/scsi-lowlevel.h>

#include <array>
#include <atomic>
#include <barrier>
#include <cstring>
#include <iostream>
#include <list>
#include <memory>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "base/text.h"

namespace {

constexpr int kBlockBytes = 512;

[[noreturn]] void die(const std::string& message) {
  std::cerr << message << '\n';
  std::_Exit(1);
}

std::string url_for(const std::string& urls, unsigned number) {
  std::vector<std::string> each;
  std::istringstream list(urls);
  for (std::string url; std::getline(list, url, ',');) each.push_back(url);
  return each.at(number % each.size());
}

class Session {
 public:
  // Sessions with the same number are one initiator port.
  Session(const std::string& initiator, const std::string& url, unsigned number)
      : context_(iscsi_create_context(initiator.c_str()), iscsi_destroy_context),
        url_(iscsi_parse_full_url(context_.get(), url_for(url, number).c_str()),
             iscsi_destroy_url) {
    if (!url_) die(error());
    iscsi_set_isid_random(context_.get(), number, 0);
    iscsi_set_session_type(context_.get(), ISCSI_SESSION_NORMAL);
    iscsi_set_noautoreconnect(context_.get(), 1);
  }

  bool log_in() { return iscsi_full_connect_sync(context_.get(), url_->portal, url_->lun) == 0; }
  // It also asks nothing of the LUN.
  bool log_in_quietly() { return iscsi_full_connect_sync(context_.get(), url_->portal, -1) == 0; }
  bool log_out() { return iscsi_logout_sync(context_.get()) == 0; }
  std::string error() const { return iscsi_get_error(context_.get()); }

  uint64_t read_counter() {
    const Task task(
        iscsi_read16_sync(context_.get(), url_->lun, 0, kBlockBytes, kBlockBytes, 0, 0, 0, 0, 0),
        scsi_free_scsi_task);
    if (!task || task->status != SCSI_STATUS_GOOD) die(error());
    uint64_t value = 0;
    std::memcpy(&value, task->datain.data, sizeof value);
    return value;
  }

  // False if the counter no longer has that value.
  bool raise_counter(uint64_t seen) {
    std::array<unsigned char, size_t{2} * kBlockBytes> blocks{};
    const uint64_t next = seen + 1;
    std::memcpy(blocks.data(), &seen, sizeof seen);
    std::memcpy(&blocks[kBlockBytes], &next, sizeof next);
    const Task task(iscsi_compareandwrite_sync(context_.get(), url_->lun, 0, blocks.data(),
                                               blocks.size(), kBlockBytes, 0, 0, 0, 0, 0),
                    scsi_free_scsi_task);
    if (task && task->status == SCSI_STATUS_GOOD) return true;
    if (!task || task->sense.key != SCSI_SENSE_MISCOMPARE) die(error());
    return false;
  }

  std::string send(rdmatgt::ByteVector cdb, rdmatgt::ByteVector out) {
    iscsi_data data{out.size(), out.data()};
    for (;;) {
      const Task task(scsi_create_task(static_cast<int>(cdb.size()), cdb.data(),
                                       out.empty() ? SCSI_XFER_READ : SCSI_XFER_WRITE,
                                       out.empty() ? 4096 : static_cast<int>(out.size())),
                      scsi_free_scsi_task);
      if (!iscsi_scsi_command_sync(context_.get(), url_->lun, task.get(),
                                   out.empty() ? nullptr : &data)) {
        die(error());
      }
      if (task->status == SCSI_STATUS_GOOD) {
        return "good " +
               rdmatgt::to_hex({task->datain.data, static_cast<size_t>(task->datain.size)});
      }
      if (task->sense.key == SCSI_SENSE_UNIT_ATTENTION) continue;
      return fmt::format("status {:#x}, key {:#x}", task->status,
                         static_cast<int>(task->sense.key));
    }
  }

 private:
  using Task = std::unique_ptr<scsi_task, decltype(&scsi_free_scsi_task)>;

  std::unique_ptr<iscsi_context, decltype(&iscsi_destroy_context)> context_;
  std::unique_ptr<iscsi_url, decltype(&iscsi_destroy_url)> url_;
};

void report_and_wait(const std::string& line) {
  std::cout << line << '\n' << std::flush;
  while (std::cin.get() != EOF) {
  }
}

void count(const std::string& initiator, const std::string& url, int clients, int rounds) {
  std::list<Session> sessions;
  for (int i = 0; i < clients; ++i) {
    if (!sessions.emplace_back(initiator, url, i).log_in()) die(sessions.back().error());
  }
  std::atomic<int> won = 0;
  std::atomic<int> lost = 0;
  std::barrier together(clients);
  std::list<std::jthread> threads;
  for (Session& each : sessions) {
    threads.emplace_back([&, session = &each] {
      for (int round = 0; round < rounds; ++round) {
        const uint64_t seen = session->read_counter();
        together.arrive_and_wait();
        ++(session->raise_counter(seen) ? won : lost);
        together.arrive_and_wait();
      }
    });
  }
  threads.clear();
  report_and_wait(std::to_string(won) + " won, " + std::to_string(lost) + " lost");
}

void hold(const std::string& initiator, const std::string& url, int wanted) {
  std::list<Session> sessions;
  int held = 0;
  while (held < wanted && sessions.emplace_back(initiator, url, held).log_in()) ++held;
  report_and_wait(std::to_string(held) + " sessions" +
                  (held < wanted ? ", then: " + sessions.back().error() : ""));
}

void reconnect(const std::string& initiator, const std::string& url, int times) {
  for (int i = 0; i < times; ++i) {
    Session session(initiator, url, i);
    // Every other one just hangs up.
    if (!session.log_in() || (i % 2 == 0 && !session.log_out())) {
      die("login " + std::to_string(i) + ": " + session.error());
    }
  }
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): an exception should end a test program.
int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 5 && words[2] == "count") {
    count(words[0], words[1], std::stoi(words[3]), std::stoi(words[4]));
  } else if (words.size() == 4 && words[2] == "hold") {
    hold(words[0], words[1], std::stoi(words[3]));
  } else if (words.size() == 4 && words[2] == "reconnect") {
    reconnect(words[0], words[1], std::stoi(words[3]));
  } else if ((words.size() == 4 || words.size() == 5) && words[2] == "send") {
    Session session(words[0], words[1], 0);
    if (!session.log_in_quietly()) die(session.error());
    std::cout << session.send(rdmatgt::from_hex(words[3]).value(),
                              rdmatgt::from_hex(words.size() == 5 ? words[4] : "").value())
              << '\n';
  } else {
    std::cerr << "usage: iscsi_client INITIATOR URL count|hold|reconnect|send ARGUMENT...\n";
    return 2;
  }
  return 0;
}
