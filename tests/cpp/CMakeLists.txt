find_package(GTest REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp support/*.cpp)
add_executable(lowdist_tests ${test_sources})
lowdist_compile_by_folder(lowdist_tests)
# The library does the work, so optimising the tests themselves would only slow the build.
target_compile_options(lowdist_tests PRIVATE -O1)
target_link_libraries(lowdist_tests PRIVATE lowdist lowdist_internal GTest::gmock GTest::gtest_main)

# Several shards keep the cores busy to the end.
foreach(shard RANGE 6)
  add_test(NAME unit_${shard} COMMAND lowdist_tests --gtest_brief=1)
  set_tests_properties(unit_${shard} PROPERTIES
    ENVIRONMENT "GTEST_TOTAL_SHARDS=7;GTEST_SHARD_INDEX=${shard}")
endforeach()

# The example is a project of its own, built against an installed copy.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)
add_test(NAME install
  COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component cpp --prefix ${prefix})
add_test(NAME installed_example
  COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${PROJECT_SOURCE_DIR}/examples/cpp ${CMAKE_CURRENT_BINARY_DIR}/example
    --build-generator ${CMAKE_GENERATOR}
    --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
    --test-command single_linkage)
set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(installed_example PROPERTIES
  FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION "weight 34, labels 0 0 0 1")

add_test(NAME fetched_example
  COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/fetching ${CMAKE_CURRENT_BINARY_DIR}/fetching
    --build-generator ${CMAKE_GENERATOR} --build-target example_object
    --build-options -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})
