find_library(RADOS_LIBRARY rados)
find_library(RBD_LIBRARY rbd)
if(NOT RADOS_LIBRARY OR NOT RBD_LIBRARY)
  message(STATUS "librbd is missing, so the module for Ceph is not built")
  return()
endif()

find_package(fmt REQUIRED)
add_library(rdmatgt_rbd MODULE connection.cpp image.cpp ledger_object.cpp)
target_include_directories(rdmatgt_rbd PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(rdmatgt_rbd PRIVATE RDMATGT_VERSION="${PROJECT_VERSION}")
target_link_libraries(rdmatgt_rbd PRIVATE fmt::fmt "${RBD_LIBRARY}" "${RADOS_LIBRARY}")
# The daemon looks in lib/rdmatgt, beside its own folder.
set_target_properties(rdmatgt_rbd PROPERTIES PREFIX "" OUTPUT_NAME rbd CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/rdmatgt")
install(TARGETS rdmatgt_rbd DESTINATION lib/rdmatgt COMPONENT rbd)
