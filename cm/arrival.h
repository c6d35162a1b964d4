#pragma once

#include <memory>

#include "cm/channel.h"
#include "cm/verbs.h"

namespace rdmatgt::cm {

// A REQ on its way from the listener to an I/O thread. The ID has an event channel of its own, so
// only whoever holds it sees its events, and no thread can race another for it.
struct Arrival {
  EventChannel events;
  CmId id;
  Handshake handshake;           // `reply` holds what the listener wants to answer.
  std::shared_ptr<void> ticket;  // Counts against the listener's limit until it is dropped.
};

}  // namespace rdmatgt::cm
