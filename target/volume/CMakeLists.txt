rdmatgt_library(volume
  SOURCES backing_file.cpp file_store.cpp fingerprint.cpp range_gate.cpp volume.cpp
  PUBLIC rdmatgt_base)
