rdmatgt_library(load SOURCES load_connection.cpp load_session.cpp)

add_executable(iscsi_load iscsi_load.cpp)
target_link_libraries(iscsi_load PRIVATE rdmatgt_load)

add_executable(control_bench control_bench.cpp)
target_link_libraries(control_bench PRIVATE rdmatgt_daemon_rig)
target_compile_options(control_bench PRIVATE -O0)

set_target_properties(iscsi_load control_bench PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
