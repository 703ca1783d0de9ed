# A toolchain file: cross-compiles with Debian's g++-aarch64-linux-gnu, and runs the tests in qemu.
# ARM64_ROOT is the folder into which scripts/unpack-arm64 has put the libraries.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)  # Notes on differences from GCC 9.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ARM64_ROOT)

set(CMAKE_FIND_ROOT_PATH ${ARM64_ROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

# Only an installation links OpenBLAS into the usual folders, and these packages are just unpacked.
set(openblas aarch64-linux-gnu/openblas-pthread)
set(CMAKE_LIBRARY_PATH /usr/lib/${openblas})
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${ARM64_ROOT}/usr/include/${openblas})

set(arm64_libraries ${ARM64_ROOT}/usr/lib/aarch64-linux-gnu:${ARM64_ROOT}/lib/aarch64-linux-gnu)
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${arm64_libraries})
set(CMAKE_CROSSCOMPILING_EMULATOR
  qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=${arm64_libraries})
