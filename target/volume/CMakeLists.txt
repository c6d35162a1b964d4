rdmatgt_library(volume
  SOURCES backing_file.cpp cut_watch.cpp file_store.cpp fingerprint.cpp lost_writes.cpp
          range_gate.cpp volume.cpp
  PUBLIC rdmatgt_base)
