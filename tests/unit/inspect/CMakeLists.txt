rdmatgt_test(inspect
  SOURCES health_test.cpp monitor_test.cpp netlink_test.cpp queues_test.cpp sampler_test.cpp
  LIBRARIES rdmatgt_inspect rdmatgt_sampling)
