# Only the fuzz preset can link these. The others know the sources, so that they are linted.
add_library(fuzz_bench STATIC EXCLUDE_FROM_ALL bench.cpp)
target_link_libraries(fuzz_bench PUBLIC rdmatgt_sim)

add_executable(fuzz_seeds EXCLUDE_FROM_ALL seeds.cpp)
target_link_libraries(fuzz_seeds PRIVATE fuzz_bench rdmatgt_cluster rdmatgt_state)
add_custom_target(fuzzers DEPENDS fuzz_seeds)

function(rdmatgt_fuzzer name)
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

rdmatgt_fuzzer(srp fuzz_bench)
rdmatgt_fuzzer(iser fuzz_bench)
rdmatgt_fuzzer(iscsi fuzz_bench)
rdmatgt_fuzzer(scsi fuzz_bench)
rdmatgt_fuzzer(state rdmatgt_cluster rdmatgt_state)
rdmatgt_fuzzer(netlink rdmatgt_inspect)
# The whole of rdmatgt_control would take minutes to instrument.
rdmatgt_fuzzer(api rdmatgt_api rdmatgt_config)
target_sources(api_fuzzer PRIVATE "${PROJECT_SOURCE_DIR}/target/control/method.cpp")
