find_package(nlohmann_json 3.11 REQUIRED)
pkg_check_modules(NL REQUIRED IMPORTED_TARGET libnl-3.0 libnl-genl-3.0)

# What the privileged sampler shares with the daemon, and all that it links.
rdmatgt_library(readers
  SOURCES netlink/socket.cpp health/files.cpp health/hfi1.cpp health/snapshot.cpp
          health/topology.cpp
  PUBLIC rdmatgt_base
  PRIVATE PkgConfig::NL nlohmann_json::nlohmann_json)

rdmatgt_library(inspect
  SOURCES dispatch.cpp
          netlink/devlink.cpp netlink/driver_table.cpp netlink/rdma.cpp
          queues/own_report.cpp queues/kernel_view.cpp queues/report.cpp
          health/counters.cpp health/monitor.cpp health/problems.cpp health/reader.cpp
          health/report.cpp health/sensors.cpp health/tracker.cpp
  PUBLIC rdmatgt_readers rdmatgt_api rdmatgt_cm
  PRIVATE rdmatgt_srp)
