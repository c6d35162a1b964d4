rdmatgt_test(service SOURCES placement_test.cpp LIBRARIES rdmatgt_service)
