rdmatgt_library(monitor
  SOURCES event_log.cpp
  PUBLIC rdmatgt_api rdmatgt_service)
