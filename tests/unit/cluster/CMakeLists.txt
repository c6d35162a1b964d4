rdmatgt_test(cluster SOURCES leases_test.cpp ledger_test.cpp LIBRARIES rdmatgt_cluster)
