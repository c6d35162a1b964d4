#pragma once

#include <optional>
#include <vector>

#include "cm/channel.h"
#include "target/srp/wire.h"

namespace rdmatgt::srp {

// The initiator's memory for one direction of a command, as its descriptor lays it out.
class HostBuffer {
 public:
  // Twice the most that Linux can send.
  static constexpr uint32_t kSegmentsMax = 4096;

  struct Segment {
    cm::RemoteMemory memory;
    uint32_t bytes = 0;
  };

  // Reads the descriptor at `offset` of the IU, and moves `offset` past it. False if it is
  // malformed. Immediate data is allowed only with an offset for it.
  [[nodiscard]] bool parse(Bytes iu, size_t& offset, BufferFormat format, uint8_t count,
                           std::optional<uint16_t> immediate_offset);

  uint32_t bytes() const { return bytes_; }
  Bytes immediate_data() const { return immediate_; }  // Part of the IU.
  // Set while the segments are in a table that has to be read from the initiator.
  const std::optional<Segment>& external_table() const { return external_table_; }
  // False if the segments do not add up to bytes().
  [[nodiscard]] bool load_table(Bytes table);
  const std::vector<Segment>& segments() const { return segments_; }

 private:
  bool parse_indirect(Bytes iu, size_t& offset, uint8_t count);
  bool parse_immediate(Bytes iu, size_t& offset, uint16_t data_offset);

  uint32_t bytes_ = 0;
  Bytes immediate_;
  std::optional<Segment> external_table_;
  std::vector<Segment> segments_;
};

}  // namespace rdmatgt::srp
