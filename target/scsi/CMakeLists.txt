find_package(nlohmann_json REQUIRED)

rdmatgt_library(scsi
  SOURCES command.cpp command_table.cpp core.cpp host_state.cpp reservations.cpp sense.cpp
          session.cpp session_management.cpp session_sharing.cpp throttle.cpp unit.cpp
          unit_sharing.cpp
          commands/copy.cpp commands/general.cpp commands/inquiry.cpp commands/modes.cpp
          commands/provisioning.cpp commands/read_write.cpp commands/reports.cpp
          commands/reserve.cpp
  PUBLIC rdmatgt_volume
  PRIVATE nlohmann_json::nlohmann_json)
