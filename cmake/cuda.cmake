# Adds the CUDA back end to the library. The runtime is linked in, so users need only the driver.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Code for Ampere and Ada, code for Hopper, and source that the driver compiles for later GPUs.
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 13 REQUIRED)
# CMake before 3.25.2 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

file(GLOB kernel_sources CONFIGURE_DEPENDS src/kernels/cuda/*.cu)
add_library(lowdist_cuda_kernels OBJECT ${kernel_sources})
set_target_properties(lowdist_cuda_kernels PROPERTIES
  POSITION_INDEPENDENT_CODE ON CUDA_VISIBILITY_PRESET hidden CUDA_STANDARD 20)
target_include_directories(lowdist_cuda_kernels PRIVATE include src)
target_compile_options(lowdist_cuda_kernels PRIVATE --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra)

target_sources(lowdist PRIVATE $<TARGET_OBJECTS:lowdist_cuda_kernels>)
target_link_libraries(lowdist PRIVATE CUDA::cudart_static)
