rdmatgt_test(config
  SOURCES edit_test.cpp load_test.cpp rewrite_property_test.cpp spelling_test.cpp
  LIBRARIES rdmatgt_config)
target_compile_definitions(config_test PRIVATE EXAMPLES_DIR="${PROJECT_SOURCE_DIR}/config/examples")
