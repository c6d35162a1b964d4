find_package(nlohmann_json REQUIRED)

rdmatgt_library(cluster
  SOURCES client.cpp gateway.cpp gateway_keeper.cpp image_store.cpp leases.cpp ledger.cpp
  PUBLIC rdmatgt_scsi rdmatgt_volume
  PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_source_files_properties(client.cpp PROPERTIES
                            COMPILE_DEFINITIONS RDMATGT_VERSION="${PROJECT_VERSION}")
