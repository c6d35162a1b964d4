#pragma once

#include "target/inspect/health/files.h"
#include "target/inspect/health/problems.h"

namespace rdmatgt::inspect {

// Follows one adapter from sample to sample: rates, history, alarms, and an event for each change.
class Tracker {
 public:
  // An alarm ends only this far inside its limit, so that it does not flap.
  static constexpr double kHysteresisCelsius = 2;
  static constexpr std::chrono::minutes kRisingFor{5};
  static constexpr std::chrono::seconds kHistoryStep{10};
  static constexpr std::chrono::hours kHistoryLength{1};

  Tracker(const std::string& name, EventSink& events) : adapter_{.name = name}, events_(events) {}

  void take(Adapter sample);
  // Names the read that has blocked for too long, or none.
  void set_stuck(std::optional<Files::Call> call);
  const Adapter& adapter() const { return adapter_; }

 private:
  void follow_link(const Port& port);
  void review();

  Adapter adapter_;
  EventSink& events_;
  Links links_;
  std::optional<Files::Call> stuck_;
};

void report_adapter_event(EventSink& events, Severity severity, std::string message);

}  // namespace rdmatgt::inspect
