find_package(prometheus-cpp REQUIRED)

rdmatgt_library(monitor
  SOURCES adapters.cpp connect_help.cpp diagnosis.cpp doctor.cpp event_log.cpp interfaces.cpp
          metrics.cpp preflight.cpp space.cpp statistics.cpp why.cpp
  PUBLIC rdmatgt_api rdmatgt_inspect rdmatgt_service
  PRIVATE prometheus-cpp::pull)
