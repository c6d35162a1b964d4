#include "target/sampler/sampler.h"

#include <fcntl.h>

#include <array>

#include "target/inspect/health/hfi1.h"

namespace rdmatgt::sampler {
namespace {

constexpr size_t kRecordBytesMax = 8192;

// A record is "PRIORITY,SEQUENCE,TIME,FLAGS;MESSAGE". Programs can write to the log too, but never
// with the kernel's own priorities, 0 to 7.
std::string_view kernel_message(std::string_view record) {
  const size_t semicolon = record.find(';');
  if (semicolon == std::string_view::npos || record.find(',') != 1 || record[0] > '7') return {};
  return record.substr(semicolon + 1);
}

}  // namespace

Result<std::vector<inspect::FirmwarePart>> Sampler::follow_kernel_log(
    const std::string& pci_address) {
  if (!log_) log_.reset(::open(sources_.kernel_log.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!log_) return fail_errno(errno, "cannot read the kernel log");
  std::array<char, kRecordBytesMax> records;
  for (;;) {
    const ssize_t got = ::read(log_.get(), records.data(), records.size());
    if (got < 0 && errno == EPIPE) continue;  // Some were overwritten before we came to them.
    if (got <= 0) break;
    const std::string_view text(records.data(), got);
    for (const std::string& record : inspect::split_text(text, '\n')) {
      inspect::note_firmware_version(kernel_message(record), pci_address, logged_);
    }
  }
  if (logged_.empty()) return fail("the kernel log no longer holds the driver's first messages");
  return logged_;
}

Result<double> Sampler::module_celsius(const inspect::Topology& place,
                                       const std::string& netdev) const {
  if (place.driver == "hfi1") return fail("on hfi1, reading the cable would take a hardware lock");
  if (netdev.empty()) return fail("the port has no network interface to ask");
  return read_module_celsius(sources_.module_memory(netdev));
}

inspect::Snapshot Sampler::sample() {
  const inspect::Topology place = read_topology(files_, sources_.sysfs_root, adapter_);
  inspect::Snapshot snapshot{.pci_address = place.pci_address};
  for (const auto& [port, netdev] : place.ports) {
    snapshot.module_celsius[port] = inspect::Reading<double>::from(module_celsius(place, netdev));
  }
  if (place.driver == "hfi1") {
    snapshot.asic_flags = read_asic_flags(files_, place);
    snapshot.logged_firmware =
        decltype(snapshot.logged_firmware)::from(follow_kernel_log(place.pci_address));
  }
  return snapshot;
}

}  // namespace rdmatgt::sampler
