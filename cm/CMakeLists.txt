pkg_check_modules(RDMA REQUIRED IMPORTED_TARGET GLOBAL librdmacm libibverbs)

rdmatgt_library(cm
  SOURCES address_monitor.cpp binding.cpp connection.cpp device.cpp engine.cpp lane.cpp
          listener.cpp queue_pair.cpp receive_queue.cpp removal_watch.cpp resources.cpp
          send_queue.cpp sidr_client.cpp verbs.cpp
  PUBLIC rdmatgt_base
  PRIVATE PkgConfig::RDMA)
