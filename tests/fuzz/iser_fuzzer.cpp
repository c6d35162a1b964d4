// iSER headers, and the iSCSI PDUs behind them.

#include "tests/fuzz/bench.h"
#include "tests/fuzz/entry.h"

void rdmatgt::fuzz::test(Bytes input) { Bench().play_rdma(config::Protocol::kIser, input); }
