rdmatgt_test(iscsi
  SOURCES chap_test.cpp discovery_test.cpp initiator.cpp iser_test.cpp listener_test.cpp
          login_test.cpp management_test.cpp rig.cpp session_test.cpp tcp_test.cpp
  LIBRARIES rdmatgt_iscsi)
