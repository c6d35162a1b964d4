#include "cli/listings.h"

#include <utility>

#include "cli/output.h"
#include "cli/units.h"

namespace rdmatgt::cli {

void show_problems(Value problems) {
  for (const Value problem : problems.items()) {
    say_labelled(fmt::format("{:<9}", problem["severity"].text()), problem["message"].raw_text());
    say_labelled("         affects: ", problem["hosts"].raw_text());
    say_labelled("         fix: ", problem["fix"].raw_text());
  }
}

void show_event(Value event) {
  say("{}  {:<7}  {:<10}  {}", time_text(event["time_ms"].integer()), event["severity"].text(),
      event["kind"].text(), event["message"].text());
}

void show_connect_help(Value result) {
  const char* gap = "";
  for (const Value section : result["sections"].items()) {
    say("{}# {}", std::exchange(gap, "\n"), section["title"].text());
    for (const Value line : section["lines"].items()) say("{}", line.text());
  }
}

}  // namespace rdmatgt::cli
