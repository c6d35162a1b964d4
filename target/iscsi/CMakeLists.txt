find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)

rdmatgt_library(iscsi
  SOURCES engine.cpp
          core/chap.cpp core/connection.cpp core/discovery.cpp core/login.cpp core/negotiation.cpp
          core/registry.cpp core/shared.cpp core/tasks.cpp core/text.cpp
          iser/mover.cpp
          tcp/listener.cpp tcp/mover.cpp tcp/outbox.cpp tcp/reader.cpp tcp/socket_stream.cpp
  PUBLIC rdmatgt_access rdmatgt_base
  PRIVATE OpenSSL::Crypto PkgConfig::ISAL)
