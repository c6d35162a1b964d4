#include "cli/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <ctime>

namespace rdmatgt::cli {
namespace {

std::tm local_time(uint64_t time_ms) {
  const auto seconds = static_cast<std::time_t>(time_ms / 1000);
  std::tm fields{};
  ::localtime_r(&seconds, &fields);
  return fields;
}

// With one decimal, unless that is zero or the number is large.
std::string rounded(double value) {
  std::string text = fmt::format("{:.{}f}", value, value < 100 ? 1 : 0);
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  return text;
}

}  // namespace

std::string bytes_text(double bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{} {}", rounded(bytes), kUnits[unit]);
}

std::string duration_text(double seconds) {
  if (seconds == 0) return "0 s";
  if (seconds < 1e-3) return rounded(seconds * 1e6) + " us";
  if (seconds < 1) return rounded(seconds * 1e3) + " ms";
  if (seconds < 60) return rounded(seconds) + " s";
  const auto whole = static_cast<uint64_t>(seconds);
  if (whole < 3600) return fmt::format("{}m {:02}s", whole / 60, whole % 60);
  if (whole < 86400) return fmt::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
  return fmt::format("{}d {:02}h", whole / 86400, whole / 3600 % 24);
}

std::string time_text(uint64_t time_ms) {
  const std::tm fields = local_time(time_ms);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%F %T", &fields);
  return text.data();
}

std::string count_text(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string names_text(const std::set<std::string>& names, std::string_view noun) {
  if (names.size() > 3) return count_text(names.size(), noun);
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string limits_text(uint64_t iops, uint64_t bytes_per_second) {
  std::string text = iops == 0 ? "" : fmt::format("{} IOPS", iops);
  if (bytes_per_second == 0) return text;
  return text + (iops == 0 ? "" : ", ") + bytes_text(static_cast<double>(bytes_per_second)) + "/s";
}

Result<uint64_t> parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 7> kUnits = {
      {{"ms", 1}, {"", 1e3}, {"s", 1e3}, {"m", 6e4}, {"min", 6e4}, {"h", 36e5}, {"d", 864e5}}};
  double count = -1;
  const char* end = std::from_chars(text.begin(), text.end(), count, std::chars_format::fixed).ptr;
  std::string_view unit(end, text.end());
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  for (const auto& [name, milliseconds] : kUnits) {
    if (unit == name && count >= 0 && count < 1e9)
      return static_cast<uint64_t>(count * milliseconds);
  }
  return fail("\"{}\" is not a duration such as 500ms, 90s, 10m, 2h or 1d", text);
}

Result<uint64_t> parse_moment(std::string_view text, uint64_t now_ms) {
  const bool has_unit = !text.empty() && std::isalpha(static_cast<unsigned char>(text.back())) != 0;
  if (const auto ago = parse_duration(text); ago && has_unit)
    return now_ms - std::min(*ago, now_ms);
  const std::string terminated(text);
  for (const char* format : {"%F", "%F %R", "%F %T", "%FT%R", "%FT%T", "%R", "%T"}) {
    std::tm fields = local_time(now_ms);
    fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
    const char* end = ::strptime(terminated.c_str(), format, &fields);
    if (end == nullptr || *end != '\0') continue;
    const auto to_ms = [](std::tm copy) {
      copy.tm_isdst = -1;
      return static_cast<uint64_t>(std::max<std::time_t>(std::mktime(&copy), 0)) * 1000;
    };
    if (format[1] != 'F' && to_ms(fields) > now_ms) --fields.tm_mday;
    return to_ms(fields);
  }
  return fail(R"("{}" is not a time; write one such as 10m, 2h, 15:04 or "2027-01-02 15:04")",
              text);
}

uint64_t now_ms() {
  using std::chrono::milliseconds;
  return std::chrono::system_clock::now().time_since_epoch() / milliseconds(1);
}

}  // namespace rdmatgt::cli
