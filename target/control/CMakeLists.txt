rdmatgt_library(control
  SOURCES client.cpp method.cpp roles.cpp server.cpp socket_file.cpp
          methods/access_changes.cpp methods/activity.cpp methods/changes.cpp
          methods/diagnosis.cpp
          methods/findings.cpp methods/inspection.cpp methods/inventory.cpp
          methods/volume_changes.cpp
  PUBLIC rdmatgt_api rdmatgt_monitor rdmatgt_service)
target_compile_definitions(rdmatgt_control PUBLIC RDMATGT_VERSION="${PROJECT_VERSION}")
