rdmatgt_test(monitor SOURCES advice_test.cpp event_log_test.cpp LIBRARIES rdmatgt_monitor)
