add_library(faulty_disk MODULE faulty_disk.cpp)

rdmatgt_library(daemon_rig SOURCES rig.cpp PUBLIC rdmatgt_api rdmatgt_load)
target_compile_options(rdmatgt_daemon_rig PRIVATE -O0)
target_compile_definitions(rdmatgt_daemon_rig PRIVATE RDMATGTD="$<TARGET_FILE:rdmatgtd>"
                           FAULTY_DISK="$<TARGET_FILE:faulty_disk>")
add_dependencies(rdmatgt_daemon_rig rdmatgtd faulty_disk)

rdmatgt_test(daemon SOURCES api_test.cpp changes_test.cpp stores_test.cpp
             LIBRARIES rdmatgt_daemon_rig)
target_compile_definitions(daemon_test PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
