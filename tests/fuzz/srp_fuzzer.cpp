// SRP logins, information units and descriptor tables.

#include "tests/fuzz/bench.h"
#include "tests/fuzz/entry.h"

void rdmatgt::fuzz::test(Bytes input) { Bench().play_rdma(config::Protocol::kSrp, input); }
