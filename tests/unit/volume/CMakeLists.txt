rdmatgt_test(volume SOURCES file_test.cpp volume_test.cpp LIBRARIES rdmatgt_volume)
