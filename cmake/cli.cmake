# `ukforge::cli`: the program that UKFORGE_CLI names, the installed one, or one that cargo builds.

function(_ukforge_add_cli root installed_cli work)
  add_executable(ukforge::cli IMPORTED GLOBAL)
  if(UKFORGE_CLI)
    cmake_path(ABSOLUTE_PATH UKFORGE_CLI BASE_DIRECTORY "${CMAKE_SOURCE_DIR}" OUTPUT_VARIABLE cli)
    if(NOT EXISTS "${cli}" OR IS_DIRECTORY "${cli}")
      message(FATAL_ERROR "UKFORGE_CLI is `${cli}`, which is no file; name the ukforge program")
    endif()
  elseif(installed_cli)
    set(cli "${installed_cli}")
  else()
    set(cli "${work}/ukforge")
    _ukforge_build_cli_with_cargo("${root}" "${cli}")
  endif()
  set_target_properties(ukforge::cli PROPERTIES IMPORTED_LOCATION "${cli}")
endfunction()

function(_ukforge_build_cli_with_cargo root cli)
  find_program(UKFORGE_CARGO cargo DOC "The cargo that builds ukforge" NO_CMAKE_FIND_ROOT_PATH)
  set(target_dir "${cli}-target")
  if(NOT "$ENV{CARGO_TARGET_DIR}" STREQUAL "")
    set(target_dir "$ENV{CARGO_TARGET_DIR}")
  endif()
  set(UKFORGE_CARGO_TARGET_DIR "${target_dir}" CACHE PATH "Where cargo builds ukforge")
  set(UKFORGE_CARGO_PROFILE release CACHE STRING "The profile with which cargo builds ukforge")

  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run_cargo.cmake")
  set(command "${CMAKE_COMMAND}" "-DCARGO=${UKFORGE_CARGO}" "-DROOT=${root}" "-DCLI=${cli}"
      "-DTARGET_DIR=${UKFORGE_CARGO_TARGET_DIR}" "-DPROFILE=${UKFORGE_CARGO_PROFILE}" -P "${script}")
  # Cargo's depfile leaves out its own manifests.
  file(GLOB manifests "${root}/crates/*/Cargo.toml")
  _ukforge_add_stamped(ukforge_cli "${cli}"
    COMMAND ${command}
    DEPENDS "${script}" "${root}/Cargo.toml" "${root}/Cargo.lock" ${manifests}
    BYPRODUCTS "${cli}"
    COMMENT "Building ukforge with cargo")
  set_target_properties(ukforge_cli PROPERTIES EXCLUDE_FROM_ALL ON)
  add_dependencies(ukforge::cli ukforge_cli)
  set_property(GLOBAL PROPERTY _UKFORGE_PENDING_CARGO ${command})
endfunction()

# Makes the program usable while configuring.
function(_ukforge_require_cli)
  get_property(command GLOBAL PROPERTY _UKFORGE_PENDING_CARGO)
  if(command)
    message(STATUS "Bringing ukforge up to date, to read a manifest")
    execute_process(COMMAND ${command} COMMAND_ERROR_IS_FATAL ANY)
    set_property(GLOBAL PROPERTY _UKFORGE_PENDING_CARGO "")
  endif()
  get_target_property(cli ukforge::cli IMPORTED_LOCATION)
  if(NOT EXISTS "${cli}")
    message(FATAL_ERROR "`${cli}` is not installed; install it, or name another in UKFORGE_CLI")
  endif()
endfunction()

# Sets `variable` to the command line of `ukforge <verb>` for a manifest and the wanted archs.
function(_ukforge_command variable verb manifest wanted)
  get_target_property(command ukforge::cli IMPORTED_LOCATION)
  if(UKFORGE_CLANG)
    list(PREPEND command "${CMAKE_COMMAND}" -E env "UKFORGE_CLANG=${UKFORGE_CLANG}" --)
  endif()
  list(APPEND command ${verb} --manifest "${manifest}")
  foreach(arch IN LISTS wanted)
    list(APPEND command "--add-arch=${arch}" "--arch=${arch}")
  endforeach()
  set(${variable} "${command}" PARENT_SCOPE)
endfunction()
