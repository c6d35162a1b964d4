rdmatgt_test(base SOURCES loop_test.cpp values_test.cpp LIBRARIES rdmatgt_base)
