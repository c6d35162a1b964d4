find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

add_executable(rdmatgtd daemon.cpp examine.cpp main.cpp process.cpp watchdog.cpp)
target_link_libraries(rdmatgtd PRIVATE rdmatgt_control CLI11::CLI11 spdlog::spdlog
                      PkgConfig::SYSTEMD)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS rdmatgtd DESTINATION "${CMAKE_INSTALL_SBINDIR}" COMPONENT daemon)
