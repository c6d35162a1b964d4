rdmatgt_test(api SOURCES client_test.cpp framing_test.cpp LIBRARIES rdmatgt_api)
