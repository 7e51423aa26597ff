find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# The programs labelled "threads", which link no gRPC and so can run under ThreadSanitizer.
add_custom_target(thread_tests)

# One GoogleTest program, <name>_test. Tests are compiled with little optimisation, since they take
# longer to build than to run.
function(tokenbudget_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;LABELS")
  add_executable(${name}_test ${arg_SOURCES})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_compile_options(${name}_test PRIVATE -O0)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_test PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 300 LABELS "${arg_LABELS}")
  if(threads IN_LIST arg_LABELS)
    add_dependencies(thread_tests ${name}_test)
  endif()
endfunction()

add_subdirectory(support)
add_subdirectory(core)
add_subdirectory(conformance)
add_subdirectory(config)
add_subdirectory(journal)
add_subdirectory(server)
add_subdirectory(envoy)
add_subdirectory(etcd)
add_subdirectory(io)
add_subdirectory(http)
add_subdirectory(gateway)
add_subdirectory(client)
add_subdirectory(replay)
add_subdirectory(bench)
add_subdirectory(fuzz)
add_subdirectory(package)
