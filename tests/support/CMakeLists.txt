rdmatgt_library(test_support SOURCES memory_store.cpp PUBLIC rdmatgt_base)
