find_library(RAPIDCHECK rapidcheck REQUIRED)
rdmatgt_test(properties SOURCES properties_test.cpp LIBRARIES rdmatgt_iscsi ${RAPIDCHECK})
