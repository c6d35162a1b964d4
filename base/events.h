#pragma once

#include <string>

namespace rdmatgt {

enum class Severity { kInfo, kWarning, kError };

// Something that an administrator may need to know. Its text may come from a peer: whoever writes
// it out makes it printable.
struct Event {
  Severity severity = Severity::kInfo;
  std::string kind;  // One word, such as "login", "refusal", "disconnect", "abort" or "volume".
  std::string message;
  // What it is about, where that is known.
  std::string host;
  std::string target;
  std::string volume;
  std::string transport;  // "srp", "iser" or "iscsi"
  std::string initiator;  // The IQN or the SRP initiator port ID.
  std::string address;    // The peer's IP address.
  std::string rule;       // For a refusal: see access::Rule.
};

class EventSink {
 public:
  virtual ~EventSink() = default;
  // Any thread may call it. It never waits for a disk or a reader, and limits its own rate.
  virtual void report(Event event) = 0;
};

}  // namespace rdmatgt
