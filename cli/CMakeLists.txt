find_package(CLI11 REQUIRED)

rdmatgt_library(cli
  SOURCES access_commands.cpp arguments.cpp command.cpp completion.cpp config_commands.cpp
          daemon_process.cpp diagnose_commands.cpp discover.cpp listings.cpp output.cpp parser.cpp
          proxy.cpp serve.cpp standalone_commands.cpp units.cpp value.cpp volume_commands.cpp
          watch_commands.cpp adapter_command.cpp queue_commands.cpp
  PUBLIC rdmatgt_api rdmatgt_config
  PRIVATE rdmatgt_cm CLI11::CLI11)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(parser.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS RDMATGT_VERSION="${PROJECT_VERSION}")

add_executable(rdmatgt main.cpp)
target_link_libraries(rdmatgt PRIVATE rdmatgt_cli)
install(TARGETS rdmatgt COMPONENT cli)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME rdmatgt
        COMPONENT cli)
