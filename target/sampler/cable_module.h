#pragma once

#include <functional>
#include <string>

#include "base/bytes.h"
#include "base/result.h"

namespace rdmatgt::sampler {

// Reads from page 0 of a module's memory.
using ModuleMemory =
    std::function<Result<ByteVector>(uint8_t i2c_address, uint32_t offset, uint32_t length)>;

// Through ethtool's netlink, which needs CAP_NET_ADMIN and may block.
ModuleMemory module_memory_of(const std::string& netdev);

// Reads only the bytes that it needs, because reading a whole page clears latched alarms.
Result<double> read_module_celsius(const ModuleMemory& memory);

}  // namespace rdmatgt::sampler
