# What needs a device is in tests/device.
rdmatgt_test(cm SOURCES listener_test.cpp send_queue_test.cpp LIBRARIES rdmatgt_cm PkgConfig::RDMA)
