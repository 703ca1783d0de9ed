# Instruments the library, and whatever links it, as LOWDIST_SANITIZE says.
if(LOWDIST_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_definitions(lowdist PUBLIC _GLIBCXX_ASSERTIONS)
elseif(LOWDIST_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
  # oneTBB is not instrumented, so each of its hand-overs would look like a race.
  target_compile_definitions(lowdist PRIVATE LOWDIST_PLAIN_THREADS)
else()
  message(FATAL_ERROR "LOWDIST_SANITIZE must be address or thread, but it is ${LOWDIST_SANITIZE}")
endif()
target_compile_options(lowdist PUBLIC ${sanitizers})
target_link_options(lowdist PUBLIC ${sanitizers})

# Each of these two more than halves the time that it takes to compile the code it touches.
target_precompile_headers(lowdist PRIVATE ${CMAKE_CURRENT_LIST_DIR}/sanitizers_inlining.h)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  target_compile_options(lowdist_internal INTERFACE
    -fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/sanitizers_ignored.txt
    $<$<STREQUAL:${LOWDIST_SANITIZE},address>:-fsanitize-address-use-after-return=never>)
  # Check the portable kernels that GCC 12 builds, which have code of their own.
  target_compile_definitions(lowdist_internal INTERFACE HWY_BROKEN_EMU128=1)
endif()
