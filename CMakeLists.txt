# docs/cmake.md describes the targets and options.
cmake_minimum_required(VERSION 3.25)

file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(ukforge VERSION ${version} LANGUAGES NONE)

include(cmake/ukforge.cmake)
_ukforge_add_targets("")

# Inside another project, only what that project links is built.
if(PROJECT_IS_TOP_LEVEL)
  add_custom_target(ukforge_all ALL)
  add_dependencies(ukforge_all ukforge::cli ukforge::embedded)
endif()

option(UKFORGE_INSTALL "Install the ukforge program and its CMake package" ${PROJECT_IS_TOP_LEVEL})
if(UKFORGE_INSTALL)
  include(cmake/install.cmake)
endif()
