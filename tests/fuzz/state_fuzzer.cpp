// The contents of state files and ledgers: reservations, modes, identities and gateways.

#include "target/cluster/ledger.h"
#include "target/scsi/notice.h"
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
  if (const auto notice = scsi::Notice::parse(text)) {
    CHECK(scsi::Notice::parse(notice->serialize())->serialize() == notice->serialize());
  }
  if (const auto ledger = cluster::Ledger::parse(text); ledger && ledger->revision > 0) {
    CHECK(cluster::Ledger::parse(ledger->serialize()) == *ledger);
  }
  auto identities = state::Identities::parse(text);
  if (!identities) return;
  CHECK(state::Identities::parse(identities->serialize()) == *identities);
  const auto bindings = identities->bind_volumes({{"a", {}, "one", 4096}, {"b", {}, "two", 4096}});
  CHECK(bindings.size() == 2 && state::Identities::parse(identities->serialize()) == *identities);
}
