#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/schema.h"

// Values as people write them, in a file or on a command line. Each parser gives the normal form,
// or says what is wrong and how to write it.
namespace rdmatgt::config {

// "10G", "10GiB", "10 GiB" and "1.5T" count in powers of 1024. "10GB" is refused, because tools
// disagree on it.
Result<uint64_t> parse_size(std::string_view text);
// A size, with or without "/s". Here "100MB/s" is allowed, and counts in powers of 1000.
Result<uint64_t> parse_bandwidth(std::string_view text);
// Exact, in the largest binary unit that divides it: "10 GiB".
std::string format_size(uint64_t bytes);

// Of a volume, host or target: 1 to 64 letters, digits, '-', '_' and '.'.
Result<std::string> parse_name(std::string_view text);
// An iSCSI name of the iqn., eui. or naa. kind.
Result<std::string> parse_iqn(std::string_view text);
// 16 or 32 hex digits in either case, with or without "0x", colons or dashes.
Result<std::string> parse_hex_id(std::string_view text);
Result<Protocol> parse_protocol(std::string_view text);
// "192.0.2.1", "192.0.2.1:3260" or "[2001:db8::1]:3260".
Result<Endpoint> parse_endpoint(std::string_view text, uint16_t default_port);

// `did you mean "NAME"?` if one of the names is close to the word; otherwise empty.
std::string suggest(std::string_view word, const std::vector<std::string_view>& names);

// The entry of that name, or an error such as `there is no volume "bd"; did you mean "db"?`.
template <class Entries>
auto require_named(Entries& entries, std::string_view kind, std::string_view name)
    -> Result<decltype(entries.data())> {
  if (auto* entry = find_named(entries, name)) return entry;
  std::vector<std::string_view> names;
  names.reserve(entries.size());
  for (const auto& entry : entries) names.push_back(entry.name);
  const std::string hint = suggest(name, names);
  return fail("there is no {} \"{}\"{}{}", kind, name, hint.empty() ? "" : "; ", hint);
}

}  // namespace rdmatgt::config
