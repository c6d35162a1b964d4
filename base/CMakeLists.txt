find_package(Boost 1.74 REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_path(EXPECTED_INCLUDE_DIR tl/expected.hpp REQUIRED)
pkg_check_modules(URING REQUIRED IMPORTED_TARGET liburing)

rdmatgt_library(base
  SOURCES address.cpp async.cpp blocking_pool.cpp buffer_pool.cpp check.cpp event_loop.cpp
          executor.cpp file_io.cpp files.cpp relay.cpp text.cpp
  PUBLIC Boost::headers fmt::fmt Threads::Threads
  PRIVATE PkgConfig::URING)
target_include_directories(rdmatgt_base SYSTEM PUBLIC "${EXPECTED_INCLUDE_DIR}")
