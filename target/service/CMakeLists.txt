rdmatgt_library(service
  SOURCES change.cpp config_file.cpp gateways.cpp image_place.cpp io_threads.cpp permission.cpp
          place.cpp placement.cpp plan.cpp portals.cpp service.cpp sessions.cpp snapshots.cpp
          store_errands.cpp store_jobs.cpp volumes.cpp waiting.cpp
  PUBLIC rdmatgt_access rdmatgt_cluster rdmatgt_cm rdmatgt_config rdmatgt_iscsi rdmatgt_scsi
         rdmatgt_srp rdmatgt_state rdmatgt_volume)
