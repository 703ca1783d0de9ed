find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOSTRIP ${binding_sources})
lowdist_compile_by_folder(_core)
target_link_libraries(_core PRIVATE lowdist)
target_compile_definitions(_core PRIVATE LOWDIST_VERSION="${PROJECT_VERSION}")
install(TARGETS _core LIBRARY DESTINATION lowdist COMPONENT python)
