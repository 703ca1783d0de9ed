cmake_minimum_required(VERSION 3.22)
project(lowdist VERSION 0.1.0 LANGUAGES CXX)

option(LOWDIST_BUILD_TESTS "Build the C++ tests" OFF)
option(LOWDIST_BUILD_PYTHON "Build the Python extension" OFF)
option(LOWDIST_CUDA "Build the CUDA back end, which needs nvcc" OFF)
set(LOWDIST_SANITIZE "" CACHE STRING "address (with UndefinedBehaviorSanitizer) or thread")
option(LOWDIST_UNITY "Compile each folder as one unit: faster in full, slower after an edit" ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(Eigen3 3.4 REQUIRED NO_MODULE)
include(cmake/dependencies.cmake)
include(cmake/units.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
if(LOWDIST_CUDA)
  list(FILTER library_sources EXCLUDE REGEX "/no_gpu.cpp$")
else()
  list(FILTER library_sources EXCLUDE REGEX "/cuda/[^/]*$")
endif()
add_library(lowdist STATIC ${library_sources})
lowdist_compile_by_folder(lowdist)
add_library(lowdist::lowdist ALIAS lowdist)
set_target_properties(lowdist PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_compile_features(lowdist PUBLIC cxx_std_20)
target_include_directories(lowdist
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

# What code that includes the internal headers needs. Exact keys must round the same way in scalar
# and in vector code, so the compiler may not fuse operations on its own.
add_library(lowdist_internal INTERFACE)
target_include_directories(lowdist_internal INTERFACE src)
target_compile_options(lowdist_internal INTERFACE -Wall -Wextra -ffp-contract=off -fno-math-errno)
target_link_libraries(lowdist_internal INTERFACE Eigen3::Eigen fmt::fmt hwy::hwy)
target_link_libraries(lowdist PRIVATE $<BUILD_INTERFACE:lowdist_internal>
  fmt::fmt hwy::hwy hwy::hwy_contrib TBB::tbb BLAS::BLAS Threads::Threads ZLIB::ZLIB)

# A project that fetches lowdist and names no build type would get unoptimised kernels.
target_compile_options(lowdist PRIVATE "$<$<CONFIG:>:-O3;-DNDEBUG>")

if(LOWDIST_UNITY)
  target_precompile_headers(lowdist PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${PROJECT_SOURCE_DIR}/cmake/precompiled.h>")
endif()
if(LOWDIST_SANITIZE)
  include(cmake/sanitizers.cmake)
endif()

if(LOWDIST_CUDA)
  include(cmake/cuda.cmake)
endif()
include(cmake/install.cmake)
if(LOWDIST_BUILD_PYTHON)
  add_subdirectory(bindings)
endif()
if(LOWDIST_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
