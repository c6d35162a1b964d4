rdmatgt_library(access SOURCES exports.cpp quota.cpp roster.cpp PUBLIC rdmatgt_scsi)
