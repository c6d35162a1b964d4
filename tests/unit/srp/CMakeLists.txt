rdmatgt_test(srp
  SOURCES command_test.cpp discovery_test.cpp login_test.cpp management_test.cpp rig.cpp
  LIBRARIES rdmatgt_srp rdmatgt_api)
