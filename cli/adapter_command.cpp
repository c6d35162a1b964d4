#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/listings.h"
#include "cli/output.h"
#include "cli/units.h"

namespace rdmatgt::cli {
namespace {

// Longer than any reading lives while all is well.
constexpr double kOldMs = 70'000;

std::string degrees_text(Value celsius) { return fmt::format("{:g} C", celsius.number()); }

// `text` stands for the value. The age is told only when it is a surprise.
std::string reading_text(Value reading, const std::string& text, double old_ms = 5000) {
  if (!reading["value"].present()) return "unavailable: " + reading["reason"].text();
  const double age_ms = reading["age_ms"].number();
  return age_ms < old_ms ? text : fmt::format("{} ({} ago)", text, duration_text(age_ms / 1e3));
}

std::string reading_text(Value reading) { return reading_text(reading, reading["value"].text()); }

void line(const std::string& label, const std::string& text) { say("  {:<20} {}", label, text); }

void show_firmware_parts(Value parts) {
  if (!parts["value"].present()) line("firmware parts", reading_text(parts));
  for (const Value part : parts["value"].items()) {
    std::string text = part["running"].present() ? part["running"].text() : "not running";
    if (part["pending"].flag() || !part["running"].present()) {
      text += fmt::format(", {} is stored", part["stored"].text());
    }
    line("  " + part["name"].text(), reading_text(parts, text, kOldMs));
  }
}

void show_pcie(Value link) {
  const auto show = [&](const char* label, const char* unit, Value now, Value card, Value slot) {
    std::string text = fmt::format("{:g} {}", now["value"].number(), unit);
    if (card["value"].present()) text += fmt::format(" of {:g}", card["value"].number());
    if (slot["value"].present()) text += fmt::format("; the slot has {:g}", slot["value"].number());
    line(label, reading_text(now, text));
  };
  show("PCIe speed", "GT/s", link["speed_gts"], link["speed_max_gts"], link["slot_speed_max_gts"]);
  show("PCIe width", "lanes", link["width"], link["width_max"], link["slot_width_max"]);
}

void show_sensors(Value adapter) {
  if (adapter["no_sensor"].present()) {
    line("temperature", "unavailable: " + adapter["no_sensor"].text());
  }
  for (const Value sensor : adapter["sensors"].items()) {
    std::string text = degrees_text(sensor["celsius"]["value"]);
    for (const char* key : {"low", "high", "critical", "emergency", "shutdown", "peak"}) {
      if (sensor[key].present()) text += fmt::format(", {} {:g}", key, sensor[key].number());
    }
    line("temperature", sensor["label"].text() + " " + reading_text(sensor["celsius"], text));
  }
}

void show_chip_resources(Value reading) {
  if (!reading.present()) return;
  const Value chip = reading["value"];
  if (!chip.present()) return line("chip resources", reading_text(reading));
  const char* monitoring = chip["thermal_monitoring"].flag() ? "initialised" : "not initialised";
  line("thermal monitoring", reading_text(reading, monitoring, kOldMs));
  for (const Value lock : chip["locks"].items()) {
    const bool held = !lock["holders"].items().empty();
    line(lock["name"].text(), held ? "held by " + lock["holders"].text() : "free");
  }
}

std::string amount_text(double amount, const std::string& unit) {
  if (unit == "bytes") return bytes_text(amount);
  return fmt::format("{:.0f}{}", amount, unit == "events" ? "" : " " + unit);
}

void show_counters(Value counters, bool all) {
  for (const Value counter : counters.items()) {
    const std::string unit = counter["unit"].text();
    const bool telling = counter["value"].number() > 0 &&
                         (counter["error"].flag() || counter["name"].text().ends_with("_data"));
    if (!all && !telling) continue;
    std::string text = amount_text(counter["value"].number(), unit);
    if (counter["per_second"].present()) {
      text += fmt::format(", {}/s", amount_text(counter["per_second"].number(), unit));
    }
    if (counter["rising"].flag()) text += ", rising";
    say("    {:<32} {}", counter["name"].text(), reading_text(counter, text));
  }
}

void show_port(Value port, bool all_counters) {
  std::string text = port["state"]["value"].text();
  const auto add = [&](const char* before, const std::string& value, const char* after = "") {
    if (!value.empty()) text += fmt::format(", {}{}{}", before, value, after);
  };
  const Value rate = port["rate_gbps"]["value"];
  add("", port["physical_state"]["value"].text());
  add("", port["link_layer"]["value"].text());
  add("", rate.present() ? fmt::format("{:g}", rate.number()) : "", " Gb/s");
  add("LID ", port["lid"]["value"].text());
  add("", port["netdev"].text());
  line("port " + port["port"].text(), reading_text(port["state"], text));
  const Value module = port["module_celsius"];
  line("  cable module", reading_text(module, degrees_text(module["value"]), kOldMs));
  show_counters(port["counters"], all_counters);
}

void show_adapter(Value adapter, bool all_counters) {
  say("{}", adapter["name"].text());
  if (adapter["driver"].present()) line("driver", adapter["driver"].text());
  if (adapter["pci_address"].present()) line("PCI address", adapter["pci_address"].text());
  for (const char* key : {"model", "board", "serial", "guid", "firmware"}) {
    line(key, reading_text(adapter[key], adapter[key]["value"].text(), kOldMs));
  }
  show_firmware_parts(adapter["firmware_parts"]);
  show_pcie(adapter["pcie"]);
  show_sensors(adapter);
  show_chip_resources(adapter["chip_resources"]);
  show_counters(adapter["counters"], all_counters);
  for (const Value port : adapter["ports"].items()) show_port(port, all_counters);
}

Result<int> adapters(Context& context, Json& arguments) {
  const bool all_counters = arguments.erase("counters") > 0;
  return query("adapters", [&](Value result) {
    say_labelled("No adapters: ", result["unavailable"].raw_text());
    bool gap = false;
    for (const Value adapter : result["adapters"].items()) {
      show_problems(adapter["problems"]);
      gap |= !adapter["problems"].items().empty();
    }
    for (const Value adapter : result["adapters"].items()) {
      if (std::exchange(gap, true)) say("");
      show_adapter(adapter, all_counters);
    }
  })(context, arguments);
}

}  // namespace

Command adapters_command() {
  return {.name = "adapters",
          .summary = "Each adapter's firmware, temperature, PCIe link, ports and errors",
          .parameters = {{"DEVICE", "device", Type::kText, "Only this adapter"},
                         {"--counters", "counters", Type::kFlag,
                          "Every counter, and not only traffic and errors"}},
          .examples = {"adapters", "adapters mlx5_0 --counters"},
          .run = adapters};
}

}  // namespace rdmatgt::cli
