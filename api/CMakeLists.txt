find_package(nlohmann_json 3.11 REQUIRED)

rdmatgt_library(api
  SOURCES srp_discovery.cpp framing.cpp
  PUBLIC rdmatgt_base nlohmann_json::nlohmann_json)
