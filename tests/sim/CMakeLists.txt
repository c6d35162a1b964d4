# The fuzzers use these too.
rdmatgt_library(sim SOURCES request.cpp server.cpp tcp_wire.cpp
                PUBLIC rdmatgt_srp rdmatgt_iscsi rdmatgt_test_support)

add_executable(simulator disk.cpp iscsi_link.cpp link.cpp main.cpp model.cpp port.cpp
                         simulation.cpp srp_link.cpp world.cpp)
set_target_properties(simulator PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(simulator PRIVATE rdmatgt_sim)

# Each takes about 15 seconds.
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize")
  add_test(NAME sim.FixedSeeds COMMAND simulator 1 150)
else()
  add_test(NAME sim.FixedSeeds COMMAND simulator 1 4000)
endif()
set_tests_properties(sim.FixedSeeds PROPERTIES TIMEOUT 300)
