rdmatgt_test(state SOURCES directory_test.cpp identities_test.cpp LIBRARIES rdmatgt_state)
