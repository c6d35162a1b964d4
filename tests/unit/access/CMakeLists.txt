rdmatgt_test(access SOURCES exports_test.cpp LIBRARIES rdmatgt_access)
