rdmatgt_test(scsi SOURCES block_test.cpp reservation_test.cpp rig.cpp session_test.cpp
             LIBRARIES rdmatgt_scsi)
