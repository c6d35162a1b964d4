#pragma once

#include "target/inspect/health/adapter.h"
#include "target/inspect/health/topology.h"

// What only hfi1 has.
namespace rdmatgt::inspect {

// The text that tells who holds the chip's shared resources. Needs root on a live system.
Reading<std::string> read_asic_flags(Files& files, const Topology& adapter);
Result<ChipResources> parse_asic_flags(const std::string& text);

// The driver prints some versions only once, as it loads. Takes one message of the kernel log,
// and adds or replaces a part if the message gives one of this adapter's.
void note_firmware_version(std::string_view message, const std::string& pci_address,
                           std::vector<FirmwarePart>& parts);

}  // namespace rdmatgt::inspect
