rdmatgt_library(state
  SOURCES directory.cpp identities.cpp identities_format.cpp
  PUBLIC rdmatgt_base
  PRIVATE rdmatgt_api)
