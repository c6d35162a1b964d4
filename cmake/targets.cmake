# rdmatgt_library(NAME SOURCES file... [PUBLIC library...] [PRIVATE library...])
# makes the static library rdmatgt_NAME.
function(rdmatgt_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(rdmatgt_${name} STATIC ${ARG_SOURCES})
  target_include_directories(rdmatgt_${name} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(rdmatgt_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# rdmatgt_test(NAME SOURCES file... LIBRARIES library...)
# makes the GoogleTest program NAME_test, in the build's tests folder.
function(rdmatgt_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  set_target_properties(${name}_test PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  # Optimising GoogleTest's macros triples the compile time and gains nothing.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${ARG_LIBRARIES} rdmatgt_test_support
                        GTest::gtest_main)
  gtest_discover_tests(${name}_test TEST_PREFIX "${name}." DISCOVERY_MODE PRE_TEST
                       PROPERTIES TIMEOUT 120)
endfunction()
