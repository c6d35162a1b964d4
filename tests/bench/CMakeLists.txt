add_executable(iscsi_load iscsi_load.cpp load_connection.cpp load_session.cpp)
target_include_directories(iscsi_load PRIVATE "${PROJECT_SOURCE_DIR}")
set_target_properties(iscsi_load PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
