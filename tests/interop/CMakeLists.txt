pkg_check_modules(ISCSI REQUIRED IMPORTED_TARGET libiscsi)

add_executable(iscsi_client iscsi_client.cpp)
target_link_libraries(iscsi_client PRIVATE rdmatgt_base PkgConfig::ISCSI)
add_executable(replay_writes replay_writes.cpp)

foreach(program iscsi_client replay_writes)
  target_compile_options(${program} PRIVATE -O0)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
endforeach()

if(TARGET rdmatgt_rbd)
  add_library(stalling_rbd MODULE stalling_rbd.cpp)
  set_target_properties(stalling_rbd PROPERTIES PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
endif()
