#include "target/inspect/health/hfi1.h"

#include <algorithm>
#include <array>

namespace rdmatgt::inspect {
namespace {

// One bit for each, from bit 0 for HFI0 and from bit 8 for HFI1.
constexpr std::array kLocks{"SBus", "EPROM", "I2C chain 1", "I2C chain 2"};
constexpr unsigned kBitsForEachHfi = 8;
constexpr uint64_t kThermalInitialised = 0x10000;
constexpr std::string_view kFlagsPrefix = "Resource flags: 0x";
constexpr size_t kFlagsDigits = 16;

// Only the lines below the word tell which of the two HFIs the reader is.
std::string describe_holder(const std::vector<std::string>& lines, unsigned hfi) {
  std::string holder = fmt::format("HFI{}", hfi);
  for (const std::string& line : lines) {
    const size_t comma = line.rfind(", ");
    if (line.find(holder) != std::string::npos && comma != std::string::npos) {
      return holder + line.substr(comma);
    }
  }
  return holder;
}

}  // namespace

// Never list or open anything else in that directory: opening i2c1, i2c2, qsfp1 or qsfp2 takes a
// hardware lock. Never write: that clears locks whoever holds them.
Reading<std::string> read_asic_flags(Files& files, const Topology& adapter) {
  const std::string debug = adapter.root + "/kernel/debug/hfi1";
  if (!path_exists(debug)) {
    return Reading<std::string>::missing(debug + " is missing: debugfs must be mounted");
  }
  return files.whole_line(fmt::format("{}/{}/asic_flags", debug, adapter.name));
}

Result<ChipResources> parse_asic_flags(const std::string& text) {
  uint64_t flags = 0;
  if (!text.starts_with(kFlagsPrefix) || text.size() < kFlagsPrefix.size() + kFlagsDigits) {
    return unexpected_text("asic_flags", text);
  }
  const char* digits = text.data() + kFlagsPrefix.size();
  if (std::from_chars(digits, digits + kFlagsDigits, flags, 16).ptr != digits + kFlagsDigits) {
    return unexpected_text("asic_flags", text);
  }
  const std::vector<std::string> lines = split_text(text, '\n');
  ChipResources resources{.thermal_monitoring = (flags & kThermalInitialised) != 0};
  for (unsigned bit = 0; bit < kLocks.size(); ++bit) {
    resources.locks.push_back({kLocks.at(bit)});
    for (const unsigned hfi : {0U, 1U}) {
      if ((flags >> (hfi * kBitsForEachHfi + bit) & 1) == 0) continue;
      resources.locks.back().holders.push_back(describe_holder(lines, hfi));
    }
  }
  return resources;
}

// As in "hfi1 0000:05:00.0: hfi1_0: PCIe SerDes lane 3 firmware version 0x4755".
void note_firmware_version(std::string_view message, const std::string& pci_address,
                           std::vector<FirmwarePart>& parts) {
  constexpr std::string_view kMarker = " firmware version ";
  const size_t marker = message.find(kMarker);
  if (marker == std::string_view::npos || !message.starts_with("hfi1 " + pci_address + ": "))
    return;
  const size_t start = message.rfind(": ", marker) + 2;
  if (start >= marker) return;
  const std::string name(message.substr(start, marker - start));
  auto part = std::ranges::find(parts, name, &FirmwarePart::name);
  if (part == parts.end()) part = parts.insert(part, {name});
  part->running = message.substr(marker + kMarker.size());
}

}  // namespace rdmatgt::inspect
