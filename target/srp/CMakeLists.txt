rdmatgt_library(srp
  SOURCES command.cpp connection.cpp describe.cpp discovery.cpp engine.cpp host_buffer.cpp
          login.cpp
  PUBLIC rdmatgt_access
  PRIVATE rdmatgt_api)
