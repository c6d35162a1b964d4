# Only its headers are used, through toml_library.h.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

rdmatgt_library(config
  SOURCES diff.cpp edit.cpp fields.cpp findings.cpp load.cpp problem.cpp rbd_path.cpp reader.cpp rewrite.cpp
          spelling.cpp splicer.cpp syntax.cpp validate.cpp values.cpp
  PUBLIC rdmatgt_base)
target_include_directories(rdmatgt_config SYSTEM PRIVATE "${TOMLPLUSPLUS_INCLUDE_DIR}")
