cmake_minimum_required(VERSION 3.25)
project(acme LANGUAGES CXX)

set(ACME_UKFORGE_FROM package CACHE STRING "package, subdirectory or fetch")
set(ACME_UKFORGE_CHECKOUT "${PROJECT_SOURCE_DIR}/../.." CACHE PATH "A checkout of ukforge")
include(ukforge_from/${ACME_UKFORGE_FROM}.cmake)

# Builds ukernels/*.c for the archs in arch.toml.
ukforge_add_ukernels(acme_ukernels MANIFEST arch.toml)

add_executable(acme main.cpp)
target_link_libraries(acme PRIVATE acme_ukernels ukforge::embedded)
