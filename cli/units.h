#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "base/result.h"

// Quantities and times, for people.
namespace rdmatgt::cli {

std::string bytes_text(double bytes);                           // "1.5 GiB"
std::string duration_text(double seconds);                      // "250 us", "1.2 ms", "3h 05m"
std::string time_text(uint64_t time_ms);                        // Local: "2027-01-02 15:04:05"
std::string count_text(uint64_t count, std::string_view noun);  // "1 host", "2 hosts"
// A few names, or how many there are.
std::string names_text(const std::set<std::string>& names, std::string_view noun);
std::string limits_text(uint64_t iops, uint64_t bytes_per_second);

// "500ms", "90s", "10m", "2h" or "1d", in milliseconds. A bare number counts seconds.
Result<uint64_t> parse_duration(std::string_view text);
// A duration before now, or a local time: "2027-01-02", "2027-01-02 15:04[:05]", or the latest
// "15:04[:05]". In milliseconds from 1970.
Result<uint64_t> parse_moment(std::string_view text, uint64_t now_ms);

uint64_t now_ms();

}  // namespace rdmatgt::cli
