# The example in a project that fetches lowdist. The test builds only example_object, which spares
# it a second build of the library.
cmake_minimum_required(VERSION 3.22)
project(fetching LANGUAGES CXX)

set(checkout ${PROJECT_SOURCE_DIR}/../../..)
include(FetchContent)
FetchContent_Declare(lowdist SOURCE_DIR ${checkout})
FetchContent_MakeAvailable(lowdist)

add_library(example_object OBJECT ${checkout}/examples/cpp/single_linkage.cpp)
set_target_properties(example_object PROPERTIES OPTIMIZE_DEPENDENCIES ON)
target_link_libraries(example_object PUBLIC lowdist::lowdist)

add_executable(example)
target_link_libraries(example PRIVATE example_object)
