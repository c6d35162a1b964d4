rdmatgt_library(control
  SOURCES client.cpp method.cpp roles.cpp server.cpp socket_file.cpp
  PUBLIC rdmatgt_api rdmatgt_monitor rdmatgt_service)
