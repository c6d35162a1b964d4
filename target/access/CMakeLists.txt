rdmatgt_library(access SOURCES exports.cpp roster.cpp PUBLIC rdmatgt_scsi)
