rdmatgt_library(iscsi
  SOURCES core/shared.cpp tcp/listener.cpp tcp/socket_stream.cpp
  PUBLIC rdmatgt_base)
