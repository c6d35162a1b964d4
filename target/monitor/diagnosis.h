#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "target/monitor/event_log.h"
#include "target/service/service.h"

namespace rdmatgt::monitor {

// Something that is wrong now.
struct Problem {
  Severity severity = Severity::kWarning;
  std::string kind;
  std::string subject;
  std::string message;
  std::string fix;
  std::set<std::string> hosts;  // Whom it affects.
};

// The hosts that may use each volume.
std::map<std::string, std::set<std::string>> hosts_by_volume(const config::Config& config);
// "the disk", "a limit on IOPS or bandwidth", ...
const char* waits_for(scsi::Phase phase);

// Finds the problems, from memory.
class Diagnosis {
 public:
  Diagnosis(service::Service& service, const EventLog& log) : service_(service), log_(log) {}

  // It is called on the control thread, and must not block.
  using Source = std::function<std::vector<Problem>()>;
  void add_source(Source source) { sources_.push_back(std::move(source)); }
  // The same for one that has to ask the I/O threads.
  using Inquiry = std::function<Async<std::vector<Problem>>()>;
  void add_inquiry(Inquiry inquiry) { inquiries_.push_back(std::move(inquiry)); }

  // Worst first.
  Async<std::vector<Problem>> problems();

 private:
  service::Service& service_;
  const EventLog& log_;
  std::vector<Source> sources_;
  std::vector<Inquiry> inquiries_;
};

}  // namespace rdmatgt::monitor
