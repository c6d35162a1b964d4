#include "tests/unit/daemon/rig.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <fstream>

#include "base/executor.h"
#include "base/files.h"

namespace rdmatgt::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

const std::string kPrefix = "iqn.2027-01.test.lab:";

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  for (const Instant end = Clock::now() + 40s; Clock::now() < end;
       std::this_thread::sleep_for(5ms)) {
    if (condition()) return true;
  }
  return false;
}

uint16_t free_port() {
  const UniqueFd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t bytes = sizeof address;
  CHECK(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), bytes) == 0);
  ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &bytes);
  return ntohs(address.sin_port);
}

bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

Output run_shell(const std::string& command) {
  FILE* pipe = ::popen((command + " 2>&1").c_str(), "re");
  Output output;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output.text += static_cast<char>(c);
  output.status = ::pclose(pipe);
  return output;
}

DaemonRig::DaemonRig() {
  make_file("db.img");
  make_file("faulty.img");
  write(config_path(), config());
}

DaemonRig::~DaemonRig() {
  if (pid_ != 0) stop(SIGKILL);
}

std::string DaemonRig::config(const std::string& daemon_lines) const {
  return fmt::format(R"(# A comment that edits must keep.
[daemon]
state_dir = "state"
control_socket = "control.sock"
{0}
[[portal]]
protocol   = "iscsi"   # aligned by hand
address    = "127.0.0.1"
port       = {1}

[volume.db]
path = "db.img"

[volume.faulty]
path = 'faulty.img'

[host.one]
iqn = ["{2}one"]

[host.two]
iqn = ["{2}two"]

[target.store]
iqn = "{2}store"
luns = [
  {{ lun = 0, volume = "db", hosts = ["one", "two"] }},
  {{ lun = 1, volume = "faulty", hosts = ["one", "two"] }},
]
)",
                     daemon_lines, port, kPrefix);
}

std::string DaemonRig::make_file(const std::string& name, uint64_t bytes) const {
  write(dir / name, "");
  fs::resize_file(dir / name, bytes);
  return dir / name;
}

std::string DaemonRig::read(const std::string& path) {
  return read_file(path, 1 << 30).value_or("");
}

void DaemonRig::write(const std::string& path, const std::string& text) {
  std::ofstream(path) << text;
}

void DaemonRig::set_fault(const std::string& name, const std::string& text) const {
  write(dir / name, text);
}

void DaemonRig::clear_fault(const std::string& name) const { fs::remove(dir / name); }

bool DaemonRig::try_start() {
  const std::string path = config_path();
  const std::string fault_dir = "FAULT_DIR=" + dir.path();
  const std::array<const char*, 4> environment{"ASAN_OPTIONS=verify_asan_link_order=0",
                                               fault_dir.c_str(),
                                               faults ? "LD_PRELOAD=" FAULTY_DISK : nullptr};
  const UniqueFd log(
      ::open((dir / "log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  pid_ = ::fork();
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(log.get(), STDERR_FILENO);
    ::execle(RDMATGTD, RDMATGTD, "--config", path.c_str(), nullptr, environment.data());
    ::_exit(127);
  }
  return eventually([this] {
           if (::waitpid(pid_, nullptr, WNOHANG) == pid_) pid_ = 0;
           return pid_ == 0 || api::Connection::open({dir / "control.sock"}).has_value();
         }) &&
         pid_ != 0;
}

void DaemonRig::start() {
  if (!try_start()) throw std::runtime_error("the daemon did not start: " + log());
}

int DaemonRig::stop(int signal) {
  CHECK(pid_ > 0);
  ::kill(pid_, signal);
  int status = 0;
  ::waitpid(std::exchange(pid_, 0), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

api::Client DaemonRig::connect() const {
  auto connection = api::Connection::open({dir / "control.sock"});
  if (!connection) throw std::runtime_error(connection.error().message + "\n" + log());
  return api::Client(std::move(*connection));
}

Json DaemonRig::ask(const std::string& method, const Json& params) const {
  api::Client client = connect();
  client.send(method, params);
  for (;;) {
    auto message = client.receive(40s);
    if (!message || message->is_null()) return {{"error", "no answer"}, {"code", 0}};
    if (message->contains("result")) return message->at("result");
    if (message->contains("error")) {
      return {{"error", (*message)["error"]["message"]}, {"code", (*message)["error"]["code"]}};
    }
  }
}

Json DaemonRig::call(const std::string& method, const Json& params) const {
  Json result = ask(method, params);
  if (result.contains("error")) throw std::runtime_error(method + ": " + result.dump());
  return result;
}

Json DaemonRig::volume(const std::string& name) const {
  return call("volumes", {{"name", name}})["volumes"][0];
}

bool DaemonRig::reaches(const std::string& volume_name, const std::string& state) const {
  return eventually([&] { return volume(volume_name)["state"] == state; });
}

std::unique_ptr<bench::LoadSession> DaemonRig::log_in(const std::string& host, uint8_t lun,
                                                      uint32_t depth) const {
  return std::make_unique<bench::LoadSession>(port, kPrefix + "store", lun, depth, kPrefix + host);
}

bool DaemonRig::transfer(bench::LoadSession& session, const bench::Transfer& what) {
  try {
    session.submit(0, what);
    while (!session.step()) {
    }
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

uint64_t DaemonRig::capacity(const std::string& host, unsigned lun) const {
  const Output output =
      run_shell(fmt::format("iscsi-readcapacity16 -s -i {0}{1} iscsi://127.0.0.1:{2}/{0}store/{3}",
                            kPrefix, host, port, lun));
  return output.status == 0 ? std::stoull(output.text) : 0;
}

}  // namespace rdmatgt::testing
