find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(support)
add_subdirectory(device)
foreach(folder base config api cm state volume scsi access srp iscsi control daemon cli)
  add_subdirectory(unit/${folder})
endforeach()
add_subdirectory(bench)
