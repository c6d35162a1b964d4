#include "target/inspect/netlink/driver_table.h"

#include <fmt/core.h>
#include <rdma/rdma_netlink.h>

#include <algorithm>

namespace rdmatgt::inspect {
namespace {

using Entries = decltype(DriverGroup::entries);
constexpr std::string_view kMemoryRegion = "Memory region";

template <class T>
std::optional<std::string> number_text(const Attribute& attribute, bool hex) {
  const std::optional<T> value = attribute.as<T>();
  if (!value) return std::nullopt;
  return hex ? fmt::format("{:#x}", static_cast<std::make_unsigned_t<T>>(*value))
             : std::to_string(*value);
}

std::optional<std::string> value_text(const Attribute& attribute, bool hex) {
  switch (attribute.type) {
    case RDMA_NLDEV_ATTR_DRIVER_STRING: return attribute.text();
    case RDMA_NLDEV_ATTR_DRIVER_S32: return number_text<int32_t>(attribute, hex);
    case RDMA_NLDEV_ATTR_DRIVER_U32: return number_text<uint32_t>(attribute, hex);
    case RDMA_NLDEV_ATTR_DRIVER_S64: return number_text<int64_t>(attribute, hex);
    case RDMA_NLDEV_ATTR_DRIVER_U64: return number_text<uint64_t>(attribute, hex);
    default: return std::nullopt;
  }
}

// The run is flat: a key, perhaps a print type, then a value.
Entries parse_entries(const Attributes& run) {
  Entries entries;
  std::optional<std::string> key;
  bool hex = false;
  for (const Attribute& attribute : run) {
    if (attribute.type == RDMA_NLDEV_ATTR_PAD) continue;
    if (!key) {
      if (attribute.type == RDMA_NLDEV_ATTR_DRIVER_STRING) key = attribute.text();
      hex = false;
    } else if (attribute.type == RDMA_NLDEV_ATTR_DRIVER_PRINT_TYPE) {
      hex = attribute.as<uint8_t>() == RDMA_NLDEV_PRINT_TYPE_HEX;
    } else {
      entries.emplace_back(std::move(*key), value_text(attribute, hex).value_or("unreadable"));
      key.reset();
    }
  }
  return entries;
}

// A key with which cxgb4 begins a group, and the titles of its first and later occurrences.
struct Opener {
  std::string_view key;
  std::string_view first;
  std::string_view later = first;
};

// cxgb4 is known by its keys, because a device can be renamed.
std::vector<Opener> openers_for(const Entries& entries) {
  const auto has = [&](std::string_view key) {
    return std::ranges::find(entries, key, &Entries::value_type::first) != entries.end();
  };
  if (has("sqid") && has("wq_pidx")) {
    return {{"sqid", "Send queue"},
            {"idx", "First pending entry", "Last pending entry"},
            {"rqid", "Receive queue"}};
  }
  if (has("cqid") && has("cidx_inc")) {
    return {{"cqid", "Completion queue"},
            {"swcq_idx", "First software entry", "Last software entry"},
            {"hwcq_idx", "Previous hardware entry", "Next hardware entry"}};
  }
  if (has("state") && has("history")) return {{"state", "Endpoint"}};
  if (has("idx") && has("key")) return {{"idx", kMemoryRegion}};
  return {};
}

}  // namespace

DriverTable parse_driver_table(const Attributes& run) {
  Entries entries = parse_entries(run);
  std::vector<Opener> openers = openers_for(entries);
  DriverTable table;
  for (auto& entry : entries) {
    if (const auto opener = std::ranges::find(openers, entry.first, &Opener::key);
        opener != openers.end()) {
      table.push_back({std::string(std::exchange(opener->first, opener->later))});
    } else if (table.empty()) {
      table.push_back({"Driver"});
    }
    table.back().entries.push_back(std::move(entry));
  }
  return table;
}

bool reveals_memory_key(const DriverGroup& group, const std::string& key) {
  // cxgb4 splits an STag into "idx" and "key", and its completions carry one in "wrid_hi".
  return key.ends_with("key") || key.find("stag") != std::string::npos || key == "wrid_hi" ||
         (key == "idx" && group.title == kMemoryRegion);
}

}  // namespace rdmatgt::inspect
