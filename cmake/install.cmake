include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lowdist)
configure_file(cmake/lowdistConfig.cmake.in lowdistConfig.cmake @ONLY)
write_basic_package_version_file(lowdistConfigVersion.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS lowdist EXPORT lowdistTargets COMPONENT cpp)
install(DIRECTORY include/lowdist TYPE INCLUDE COMPONENT cpp)
install(EXPORT lowdistTargets NAMESPACE lowdist:: DESTINATION ${package_folder} COMPONENT cpp)
install(
  FILES cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/lowdistConfig.cmake
        ${PROJECT_BINARY_DIR}/lowdistConfigVersion.cmake
  DESTINATION ${package_folder} COMPONENT cpp)
