// Laws of the pure parts, on inputs that RapidCheck makes and shrinks.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "target/iscsi/core/text.h"
#include "target/iscsi/core/window.h"
#include "target/scsi/unit.h"

namespace rdmatgt {
namespace {

// Set RC_PARAMS for other inputs than the usual ones.
bool holds(void (*property)()) {
  ::setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  return rc::check(property);
}

int below(int end) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, end)); }
std::string any_text() { return *rc::gen::arbitrary<std::string>(); }

TEST(Properties, PrintableTextHasNoControlsAndStaysAsItIs) {
  EXPECT_TRUE(holds([] {
    const std::string shown = printable(any_text());
    RC_ASSERT(std::ranges::none_of(shown, [](uint8_t c) { return c < 0x20 || c == 0x7f; }));
    RC_ASSERT(printable(shown) == shown);
  }));
}

TEST(Properties, TextKeysSurviveBeingCutIntoPartsOfAnySize) {
  EXPECT_TRUE(holds([] {
    iscsi::TextExchange sender;
    iscsi::TextExchange receiver;
    std::vector<std::string> values(below(20));
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = any_text();
      sender.answer("Key" + std::to_string(i), values[i]);
    }
    while (sender.has_answer()) {
      const size_t room = 1 + below(200);
      const std::string part = sender.take_answer(room);
      RC_ASSERT(!part.empty() && part.size() <= room);
      RC_ASSERT(receiver.add_to_request(text_bytes(part)).has_value());
    }
    iscsi::Pairs pairs = receiver.take_request().value();
    for (size_t i = 0; i < values.size(); ++i) {
      RC_ASSERT(iscsi::take_value(pairs, "Key" + std::to_string(i)).value() == values[i]);
    }
    RC_ASSERT(pairs.empty());
  }));
}

TEST(Properties, TheCommandWindowNeverShrinksNorOverfillsAsItsNumbersWrap) {
  EXPECT_TRUE(holds([] {
    iscsi::Window window;
    uint32_t next = UINT32_MAX - below(200);
    window.open_at(next);
    uint32_t last_max = next - 1;
    for (uint32_t step = 0, open = 0; step < 250; ++step) {
      const int choice = below(8);
      if (choice == 0 && open > 0) {
        window.release(false);
        --open;
      } else {
        iscsi::Request request{};
        request.cmd_sn = choice == 1 ? next + below(400) - 200 : next;
        const bool due = request.cmd_sn.value() == next && open < iscsi::kWindowCommands;
        RC_ASSERT((window.admit(request) == iscsi::Window::Verdict::kAccepted) == due);
        next += due;
        open += due;
      }
      iscsi::Reply reply{};
      window.stamp(reply);
      const uint32_t max = reply.max_cmd_sn.value();
      RC_ASSERT(static_cast<int32_t>(max - std::exchange(last_max, max)) >= 0);
      RC_ASSERT(max + 1 - next + open == iscsi::kWindowCommands);
    }
  }));
}

scsi::NexusId nexus_number(int number) {
  return {number % 2 == 0 ? scsi::Protocol::kSrp : scsi::Protocol::kIscsi,
          "port" + std::to_string(number), 1};
}

// It mostly has the right key, so that sequences get somewhere.
scsi::ReservationRequest any_request(const scsi::Reservations& state) {
  using Action = scsi::ReservationRequest::Action;
  constexpr std::array kTypes{1, 3, 5, 6, 7, 8};
  scsi::ReservationRequest request{.action = static_cast<Action>(below(8)),
                                   .nexus = nexus_number(below(4)),
                                   .type = static_cast<scsi::ReservationType>(kTypes[below(6)]),
                                   .action_key = static_cast<uint64_t>(below(4)),
                                   .persist = below(2) == 1,
                                   .unregister = below(2) == 1};
  const scsi::Registration* own = state.find(request.nexus);
  request.key = below(8) == 0 ? below(4) : own != nullptr ? own->key : 0;
  if (request.action == Action::kRegisterAndMove) request.others = {nexus_number(below(4))};
  return request;
}

void check_laws(const scsi::Reservations& state) {
  const bool reserved = state.type != scsi::ReservationType::kNone;
  bool held = false;
  for (int number = 0; number < 4; ++number) {
    const scsi::NexusId nexus = nexus_number(number);
    const auto entries = std::ranges::count(state.registrations, nexus, &scsi::Registration::nexus);
    RC_ASSERT(entries == 0 || (entries == 1 && state.find(nexus)->key != 0U));
    RC_ASSERT(!reserved || entries == 1 || !state.may_write(nexus));
    RC_ASSERT(!state.holds(nexus) || state.may_write(nexus));
    RC_ASSERT(!state.may_write(nexus) || state.may_read(nexus));
    held |= state.holds(nexus);
  }
  RC_ASSERT(held == reserved);
  const std::string stored = scsi::HostState{state}.serialize();
  RC_ASSERT(scsi::HostState::parse({stored}).value().reservations == state);
}

TEST(Properties, NoSequenceOfReservationRequestsBreaksTheirLaws) {
  EXPECT_TRUE(holds([] {
    scsi::Reservations state;
    for (int step = 0; step < 40; ++step) {
      const scsi::ReservationRequest request = any_request(state);
      scsi::Reservations next = state;
      scsi::ReservationEffects effects;
      if (!next.apply(request, effects).good()) continue;
      // A stranger can do nothing but add itself.
      if (state.find(request.nexus) == nullptr) {
        RC_ASSERT(next.type == state.type);
        RC_ASSERT(next.registrations.size() >= state.registrations.size());
      }
      state = next;
      check_laws(state);
    }
  }));
}

}  // namespace
}  // namespace rdmatgt
