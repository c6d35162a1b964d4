rdmatgt_library(sampling
  SOURCES cable_module.cpp sampler.cpp
  PUBLIC rdmatgt_readers)

add_executable(rdmatgt-sampler main.cpp)
target_link_libraries(rdmatgt-sampler PRIVATE rdmatgt_sampling)
install(TARGETS rdmatgt-sampler DESTINATION "${CMAKE_INSTALL_SBINDIR}" COMPONENT daemon)
