pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
rdmatgt_library(load SOURCES load_connection.cpp load_session.cpp PRIVATE PkgConfig::ISAL)

add_executable(iscsi_load iscsi_load.cpp)
target_link_libraries(iscsi_load PRIVATE rdmatgt_load)

add_executable(control_bench control_bench.cpp)
target_link_libraries(control_bench PRIVATE rdmatgt_daemon_rig)
target_compile_options(control_bench PRIVATE -O0)
target_compile_definitions(control_bench PRIVATE RDMATGT="$<TARGET_FILE:rdmatgt>")

find_package(benchmark REQUIRED)
add_executable(engine_bench engine_bench.cpp memory_host.cpp)
target_link_libraries(engine_bench PRIVATE rdmatgt_srp rdmatgt_iscsi rdmatgt_test_support
                      benchmark::benchmark)
# It counts allocations, and judges no time. The sanitizers' builds recycle less on purpose.
if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES sanitize)
  add_test(NAME bench.the_steady_state_allocates_nothing
           COMMAND engine_bench --benchmark_min_time=0.01)
endif()

set_target_properties(iscsi_load control_bench engine_bench PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
