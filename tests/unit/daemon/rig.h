#pragma once

#include <csignal>
#include <memory>
#include <nlohmann/json.hpp>
#include <thread>

#include "api/client.h"
#include "tests/bench/load_session.h"
#include "tests/support/scratch_dir.h"

namespace rdmatgt::testing {

using api::Json;

// Waits, with a deadline that only a hang reaches.
bool eventually(const std::function<bool()>& condition);
uint16_t free_port();
bool has(const std::string& text, std::string_view part);

struct Output {
  int status = 0;
  std::string text;
};
Output run_shell(const std::string& command);

// A real rdmatgtd on loopback. The hosts "one" and "two" may use the volumes "db" (LUN 0) and
// "faulty" (LUN 1). What must not fail throws.
class DaemonRig {
 public:
  static constexpr uint64_t kVolumeBytes = 8 << 20;

  DaemonRig();
  ~DaemonRig();

  std::string config(const std::string& daemon_lines = "") const;
  std::string config_path() const { return dir / "rdmatgt.toml"; }
  std::string make_file(const std::string& name, uint64_t bytes = kVolumeBytes) const;
  static std::string read(const std::string& path);
  static void write(const std::string& path, const std::string& text);
  // See faulty_disk.cpp. They work once `faults` is set before start().
  void set_fault(const std::string& name, const std::string& text = "") const;
  void clear_fault(const std::string& name) const;

  bool try_start();  // False if the daemon ends instead.
  void start();
  int stop(int signal = SIGTERM);  // The exit status, or 128 and the signal.
  pid_t pid() const { return pid_; }
  std::string log() const { return read(dir / "log"); }

  api::Client connect() const;
  // The result, or an object with only "error" and "code".
  Json ask(const std::string& method, const Json& params = Json::object()) const;
  Json call(const std::string& method, const Json& params = Json::object()) const;
  Json volume(const std::string& name) const;
  bool reaches(const std::string& volume_name, const std::string& state) const;

  std::unique_ptr<bench::LoadSession> log_in(const std::string& host, uint8_t lun,
                                             uint32_t depth = 1) const;
  static bool transfer(bench::LoadSession& session, const bench::Transfer& what);
  // As libiscsi sees it; 0 if it cannot read it.
  uint64_t capacity(const std::string& host, unsigned lun) const;

  const ScratchDir dir;
  const uint16_t port = free_port();
  bool faults = false;

 private:
  pid_t pid_ = 0;
};

}  // namespace rdmatgt::testing
