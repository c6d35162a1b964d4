# These need an RDMA device, so CTest does not list them: tests/interop runs them in the lab.
rdmatgt_library(verbs_peer SOURCES verbs_peer.cpp PUBLIC rdmatgt_cm PkgConfig::RDMA)

add_executable(cm_device_test channel_test.cpp listener_test.cpp rig.cpp)
target_link_libraries(cm_device_test PRIVATE rdmatgt_verbs_peer GTest::gtest_main)

add_executable(srp_login_probe srp_login_probe.cpp)
target_link_libraries(srp_login_probe PRIVATE rdmatgt_verbs_peer)

foreach(program cm_device_test srp_login_probe)
  target_compile_options(${program} PRIVATE -O0)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
endforeach()
