find_package(nlohmann_json 3.11 REQUIRED)

rdmatgt_library(api
  SOURCES client.cpp connection.cpp framing.cpp srp_discovery.cpp
  PUBLIC rdmatgt_base nlohmann_json::nlohmann_json)
