#pragma once

#include <map>
#include <string>

#include "target/inspect/health/adapter.h"

// The readings that need privilege, as rdmatgt-sampler hands them to the daemon.
namespace rdmatgt::inspect {

constexpr const char* kSnapshotDirectory = "/run/rdmatgt-sampler";
constexpr std::chrono::seconds kSnapshotInterval{10};

struct Snapshot {
  std::string pci_address;
  Reading<std::string> asic_flags;
  Reading<std::vector<FirmwarePart>> logged_firmware;
  std::map<unsigned, Reading<double>> module_celsius;  // By port.
};

// Each adapter has a file of its own, so that a stuck one holds up no other.
Result<> write_snapshot(const std::string& directory, const std::string& adapter,
                        const Snapshot& snapshot, Instant now = Clock::now());
// Fails if the file is missing, damaged or old.
Result<Snapshot> read_snapshot(const std::string& directory, const std::string& adapter);

}  // namespace rdmatgt::inspect
