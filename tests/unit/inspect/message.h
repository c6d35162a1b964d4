#pragma once

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include "target/inspect/netlink/rdma.h"

namespace rdmatgt::inspect {

// Builds netlink attributes as the kernel lays them out.
struct Message {
  Message& raw(uint16_t type, const void* data, size_t size) {
    const nlattr header{static_cast<uint16_t>(NLA_HDRLEN + size), type};
    const size_t start = bytes.size();
    bytes.resize(start + round_up(header.nla_len, NLA_ALIGNTO));
    std::memcpy(&bytes[start], &header, sizeof header);
    if (size > 0) std::memcpy(&bytes[start + NLA_HDRLEN], data, size);
    return *this;
  }
  template <class T>
  Message& put(uint16_t type, T value) {
    return raw(type, &value, sizeof value);
  }
  Message& text(uint16_t type, const std::string& value) {
    return raw(type, value.c_str(), value.size() + 1);
  }
  Message& nest(uint16_t type, const Message& inner) {
    return raw(type, inner.bytes.data(), inner.bytes.size());
  }

  // Entries of a driver's table.
  Message& key(const std::string& name, bool hex = false) {
    text(RDMA_NLDEV_ATTR_DRIVER_STRING, name);
    return hex ? put<uint8_t>(RDMA_NLDEV_ATTR_DRIVER_PRINT_TYPE, RDMA_NLDEV_PRINT_TYPE_HEX) : *this;
  }
  Message& u32(const std::string& name, uint32_t value) {
    return key(name).put(RDMA_NLDEV_ATTR_DRIVER_U32, value);
  }
  Message& hex32(const std::string& name, uint32_t value) {
    return key(name, true).put(RDMA_NLDEV_ATTR_DRIVER_U32, value);
  }
  Message& hex64(const std::string& name, uint64_t value) {
    return key(name, true)
        .raw(RDMA_NLDEV_ATTR_PAD, nullptr, 0)
        .put(RDMA_NLDEV_ATTR_DRIVER_U64, value);
  }
  // Gives each the value 1.
  Message& keys(std::initializer_list<const char*> names) {
    for (const char* name : names) u32(name, 1);
    return *this;
  }

  ByteVector bytes;
};

inline Message cxgb4_cq_table() {
  Message table;
  table.u32("cqid", 1024).keys({"memsize", "size", "cidx", "cidx_inc", "sw_cidx", "sw_pidx"});
  table.u32("sw_in_use", 2).keys({"vector", "gen", "error"});
  table.hex64("bits_type_ts", 0x8000000000000001).hex64("flags", 0);
  for (const char* queue : {"swcq_idx", "swcq_idx", "hwcq_idx", "hwcq_idx"}) {
    table.u32(queue, 4).hex32("header", 0x402003).u32("len", 64).hex32("wrid_hi", 0x5ec1e7);
    table.hex32("wrid_low", 9).hex64("bits_type_ts", 1);
  }
  return table;
}

inline Message cxgb4_mr_table() {
  Message table;
  table.hex32("idx", 0x5ec1).u32("valid", 1).hex32("key", 0xe7).keys({"state", "pdid"});
  return table.hex32("perm", 0xf).u32("ps", 0).hex32("pbl_addr", 0x1000);
}

}  // namespace rdmatgt::inspect
