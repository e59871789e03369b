# The entry point of both a checkout and an installed package, whose layouts are the same.

if(CMAKE_VERSION VERSION_LESS 3.25)
  message(FATAL_ERROR "ukforge needs CMake 3.25 or later")
endif()
cmake_policy(VERSION 3.25)

set(UKFORGE_ARCHS "" CACHE STRING
    "The archs to embed, which arch.toml need not list; empty for those that it does")
set(UKFORGE_WITHOUT "" CACHE STRING "The families of built-in ukernels to leave out")
set(UKFORGE_CLANG "" CACHE STRING "The clang that builds ukernels; empty to let ukforge choose")
set(UKFORGE_CLI "" CACHE FILEPATH "A ukforge program that is already built")

# Either language compiles the tables, so a project that has one gets no second.
if(NOT CMAKE_C_COMPILER_LOADED AND NOT CMAKE_CXX_COMPILER_LOADED)
  enable_language(C)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/rules.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/cli.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ukernels.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/prebuilt.cmake")

# Defines the targets in `ukforge::`. They are global, so that only the first call counts.
function(_ukforge_add_targets installed_cli)
  if(TARGET ukforge::cli)
    return()
  endif()
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  set(manifest "${root}/arch.toml")
  set(generated "${root}/crates/generated")
  set(work "${CMAKE_CURRENT_BINARY_DIR}/ukforge.out")
  include("${generated}/targets.cmake")

  _ukforge_add_cli("${root}" "${installed_cli}" "${work}/cli")

  string(REPLACE "," ";" wanted "${UKFORGE_ARCHS}")
  string(REPLACE "," ";" without "${UKFORGE_WITHOUT}")
  string(TOLOWER "${without}" without)
  foreach(family IN LISTS without)
    if(NOT family IN_LIST UKFORGE_PREBUILT_FAMILIES)
      list(JOIN UKFORGE_PREBUILT_FAMILIES ", " known)
      message(FATAL_ERROR "UKFORGE_WITHOUT names ${family}, but the families are ${known}")
    endif()
  endforeach()
  # Planning takes cargo and clang, which a project that links only prebuilt targets may lack.
  _ukforge_is_described(is_described "${manifest}" "${wanted}")
  if(is_described)
    _ukforge_plan_from_description("${wanted}")
  else()
    _ukforge_plan("${manifest}" "${wanted}")
  endif()
  _ukforge_add_from_source(ukforge::embedded ukforge:: "${manifest}" "${wanted}" "${work}/embedded"
                           ${without})

  set(picked ${UKFORGE_PREBUILT_ARCHS})
  if(wanted)
    set(picked ${plan_archs})
  endif()
  _ukforge_add_prebuilt("${generated}" "${picked}" "${without}" "${work}/prebuilt")
endfunction()

# Sets `variable` to whether `targets.cmake` has the wanted archs, or else exactly the manifest's.
function(_ukforge_is_described variable manifest archs)
  set(dropped "")
  if(NOT archs)
    # This only notices an edit. If there was one, the program reads the manifest properly.
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${manifest}")
    file(READ "${manifest}" text)
    # A bracket would keep a list from splitting.
    string(REPLACE "[" "" text "\n${text}")
    string(REGEX MATCHALL "\n *arch\\.[A-Za-z0-9-]*" archs "${text}")
    list(TRANSFORM archs REPLACE "\n *arch\\." "")
    set(dropped ${UKFORGE_PREBUILT_ARCHS})
    list(REMOVE_ITEM dropped ${archs})
  endif()
  list(REMOVE_ITEM archs ${UKFORGE_PREBUILT_ARCHS})
  string(COMPARE EQUAL "${archs}${dropped}" "" ${variable})
  return(PROPAGATE ${variable})
endfunction()
