// The contents of state files: reservations, modes and identities.

#include "target/scsi/unit.h"
#include "target/state/identities.h"
#include "tests/fuzz/entry.h"

void rdmatgt::fuzz::test(Bytes input) {
  const std::string text(bytes_text(input));
  for (const bool same_boot : {true, false}) {
    if (const auto state = scsi::HostState::parse({text, same_boot})) {
      CHECK(scsi::HostState::parse({state->serialize()}) == *state);
    }
  }
  auto identities = state::Identities::parse(text);
  if (!identities) return;
  CHECK(state::Identities::parse(identities->serialize()) == *identities);
  const auto bindings = identities->bind_volumes({{"a", {}, "one", 4096}, {"b", {}, "two", 4096}});
  CHECK(bindings.size() == 2 && state::Identities::parse(identities->serialize()) == *identities);
}
