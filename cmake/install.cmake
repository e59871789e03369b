# The package holds sources and bitcode in the checkout's layout, and no libraries. So it offers the
# same targets and options as a checkout, for whichever platform its user builds for.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package "${CMAKE_INSTALL_DATADIR}/ukforge")
set(installed_cli "${CMAKE_INSTALL_BINDIR}/ukforge")
set(staged "${PROJECT_BINARY_DIR}/package")

configure_package_config_file(cmake/ukforge-config.cmake.in "${staged}/ukforge-config.cmake"
  INSTALL_DESTINATION "${package}/cmake"
  PATH_VARS installed_cli
  NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file("${staged}/ukforge-config-version.cmake"
  COMPATIBILITY SameMinorVersion
  ARCH_INDEPENDENT)

add_custom_target(ukforge_installed_cli ALL)
add_dependencies(ukforge_installed_cli ukforge::cli)
install(PROGRAMS "$<TARGET_FILE:ukforge::cli>" TYPE BIN RENAME ukforge COMPONENT ukforge_cli)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ukforge_package)
install(FILES arch.toml LICENSE DESTINATION "${package}")
install(DIRECTORY ukernels DESTINATION "${package}")
install(DIRECTORY cmake/ "${staged}/" DESTINATION "${package}/cmake"
        REGEX "/(install\\.cmake|run_cargo\\.cmake|[^/]*\\.in)$" EXCLUDE)
install(DIRECTORY crates/generated DESTINATION "${package}/crates"
        FILES_MATCHING REGEX "\\.(bc|c|h|cmake|json)$"
        PATTERN embedded EXCLUDE PATTERN .ukforge EXCLUDE)
