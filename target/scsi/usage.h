#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "base/executor.h"

// Statistics. Each object belongs to one I/O thread; readers copy it there.
namespace rdmatgt::scsi {

struct Traffic {
  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t other_commands = 0;
  uint64_t read_bytes = 0;
  uint64_t write_bytes = 0;
  uint64_t errors = 0;  // Medium, hardware and out-of-space errors.
  uint64_t aborts = 0;
  // Summed over all commands.
  Duration queue_time{};
  Duration fabric_time{};
  Duration disk_time{};

  Traffic& operator+=(const Traffic& other) {
    reads += other.reads;
    writes += other.writes;
    other_commands += other.other_commands;
    read_bytes += other.read_bytes;
    write_bytes += other.write_bytes;
    errors += other.errors;
    aborts += other.aborts;
    queue_time += other.queue_time;
    fabric_time += other.fabric_time;
    disk_time += other.disk_time;
    return *this;
  }
};

// Bucket i counts times under 2^i microseconds that no earlier bucket does; the last has the rest.
struct Histogram {
  static constexpr size_t kBuckets = 27;

  void add(Duration time) {
    const auto microseconds = static_cast<uint64_t>(time / std::chrono::microseconds(1));
    ++buckets[std::min<size_t>(std::bit_width(microseconds), kBuckets - 1)];
  }
  Histogram& operator+=(const Histogram& other) {
    for (size_t i = 0; i < kBuckets; ++i) buckets[i] += other.buckets[i];
    return *this;
  }

  std::array<uint64_t, kBuckets> buckets{};
};

// One host's use of one volume.
struct Usage {
  Usage& operator+=(const Usage& other) {
    traffic += other.traffic;
    total += other.total;
    queue += other.queue;
    fabric += other.fabric;
    disk += other.disk;
    return *this;
  }

  Traffic traffic;
  Histogram total;
  Histogram queue;
  Histogram fabric;
  Histogram disk;
};

}  // namespace rdmatgt::scsi
