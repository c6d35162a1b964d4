find_package(Qt6 6.4 REQUIRED COMPONENTS Network Test Widgets)

rdmatgt_library(gui_driver
  SOURCES driver.cpp test_daemon.cpp
  PUBLIC rdmatgt_gui rdmatgt_test_support Qt6::Network Qt6::Test GTest::gtest)
target_compile_options(rdmatgt_gui_driver PRIVATE -O0)
add_dependencies(rdmatgt_gui_driver rdmatgtd rdmatgt)

rdmatgt_test(gui
  SOURCES adapter_test.cpp change_test.cpp connection_test.cpp model_test.cpp session_test.cpp
          table_test.cpp
  LIBRARIES rdmatgt_gui_driver)

add_executable(gui_lab_test lab_test.cpp)
target_link_libraries(gui_lab_test PRIVATE rdmatgt_gui_driver GTest::gtest_main)
add_test(NAME gui.lab
         COMMAND "${PROJECT_SOURCE_DIR}/scripts/demo-steps/with-busy-lab" $<TARGET_FILE:gui_lab_test>)
set_tests_properties(gui.lab PROPERTIES TIMEOUT 600 RUN_SERIAL ON
                     ENVIRONMENT "RDMATGT_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

add_executable(gui_bench bench.cpp)
target_link_libraries(gui_bench PRIVATE rdmatgt_gui_driver rdmatgt_load)

foreach(program gui_lab_test gui_bench)
  target_compile_options(${program} PRIVATE -O0)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
endforeach()
