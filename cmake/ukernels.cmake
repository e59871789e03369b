# Libraries that are built from a manifest and its sources.
#
# A plan is the variables `plan_archs`, `plan_header`, and for each arch `plan_<arch>_header`,
# `_source`, `_library` and `_define`. Its paths are relative to the output folder.

# ukforge_add_ukernels(<name> [MANIFEST <file>] [ARCHS <arch>...] [EXCLUDE_FROM_ALL])
#
# Defines `<name>_<arch>` for each arch, and `<name>` for them all.
function(ukforge_add_ukernels name)
  cmake_parse_arguments(PARSE_ARGV 1 arg EXCLUDE_FROM_ALL MANIFEST ARCHS)
  if(DEFINED arg_UNPARSED_ARGUMENTS OR "MANIFEST" IN_LIST arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: ukforge_add_ukernels(<name> [MANIFEST <file>] [ARCHS <arch>...] "
                        "[EXCLUDE_FROM_ALL])")
  endif()
  if(NOT DEFINED arg_MANIFEST)
    set(arg_MANIFEST arch.toml)
  endif()
  if(NOT DEFINED arg_ARCHS)
    set(arg_ARCHS "${UKFORGE_ARCHS}")
  endif()
  cmake_path(ABSOLUTE_PATH arg_MANIFEST NORMALIZE OUTPUT_VARIABLE manifest)
  string(MAKE_C_IDENTIFIER "${name}" stem)

  _ukforge_plan("${manifest}" "${arg_ARCHS}")
  _ukforge_add_from_source(${name} ${name}_ "${manifest}" "${arg_ARCHS}"
                           "${CMAKE_CURRENT_BINARY_DIR}/${stem}.ukernels/out")
  set_target_properties(${stem}_build PROPERTIES EXCLUDE_FROM_ALL ${arg_EXCLUDE_FROM_ALL})
endfunction()

# Sets the plan by asking the program.
function(_ukforge_plan manifest wanted)
  _ukforge_require_cli()
  _ukforge_command(command plan "${manifest}" "${wanted}")
  # Standard error is left alone, because message() would reflow the program's diagnostics.
  execute_process(COMMAND ${command} OUTPUT_VARIABLE json RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "ukforge cannot plan `${manifest}` (${status}); see its message above")
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${manifest}")

  string(JSON version GET "${json}" version)
  if(NOT version EQUAL 1)
    message(FATAL_ERROR "the ukforge program is of another version than its CMake package")
  endif()
  string(JSON plan_header GET "${json}" c_header)
  string(JSON count LENGTH "${json}" archs)
  math(EXPR last "${count} - 1")
  set(plan_archs "")
  foreach(index RANGE ${last})
    string(JSON arch GET "${json}" archs ${index} arch)
    list(APPEND plan_archs ${arch})
    foreach(field header source library define)
      string(JSON value GET "${json}" archs ${index} c_${field})
      set(plan_${arch}_${field} "${value}" PARENT_SCOPE)
    endforeach()
  endforeach()
  return(PROPAGATE plan_archs plan_header)
endfunction()

# Sets the plan of the built-in ukernels from the variables of `targets.cmake`.
function(_ukforge_plan_from_description plan_archs)
  if(NOT plan_archs)
    set(plan_archs ${UKFORGE_PREBUILT_ARCHS})
  endif()
  list(REMOVE_DUPLICATES plan_archs)
  set(plan_header "${UKFORGE_PREBUILT_HEADER}")
  foreach(arch IN LISTS plan_archs)
    set(source "${UKFORGE_PREBUILT_${arch}_SOURCES}")
    cmake_path(GET source STEM symbol)
    set(plan_${arch}_source "${source}" PARENT_SCOPE)
    set(plan_${arch}_library "${arch}/lib${symbol}.a" PARENT_SCOPE)
    set(plan_${arch}_header "${UKFORGE_PREBUILT_${arch}_HEADERS}" PARENT_SCOPE)
    set(plan_${arch}_define "${UKFORGE_PREBUILT_${arch}_DEFINES}" PARENT_SCOPE)
  endforeach()
  return(PROPAGATE plan_archs plan_header)
endfunction()

# Defines the targets of the caller's plan. One command builds all its archs, since the program
# keeps LLVM loaded between sources and compiles only the stale ones. Any more arguments are
# families to leave out.
function(_ukforge_add_from_source group arch_prefix manifest wanted out)
  string(MAKE_C_IDENTIFIER "${group}" stem)
  _ukforge_command(command build "${manifest}" "${wanted}")
  foreach(family IN LISTS ARGN)
    list(APPEND command --without ${family})
  endforeach()
  # For any other platform, only the project's own compiler knows the ABI.
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SIZEOF_VOID_P EQUAL 8
     AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
    set(form library)
    list(APPEND command --emit c --c-target ${CMAKE_SYSTEM_PROCESSOR}-linux)
  else()
    set(form source)
    list(APPEND command --emit c-source)
  endif()

  set(outputs "${out}/${plan_header}" "${out}/toc.json")
  foreach(arch IN LISTS plan_archs)
    list(APPEND outputs "${out}/${plan_${arch}_header}" "${out}/${plan_${arch}_${form}}")
  endforeach()
  get_target_property(cli ukforge::cli IMPORTED_LOCATION)
  _ukforge_add_stamped(${stem}_build "${out}"
    COMMAND ${command} --out "${out}" --stamp "${out}.stamp" --depfile "${out}.d"
    DEPENDS "${cli}" "${manifest}"
    BYPRODUCTS ${outputs}
    COMMENT "Building the ukernels of ${stem}")
  add_dependencies(${stem}_build ukforge::cli)

  # An imported target's include folder must exist before the build.
  file(MAKE_DIRECTORY "${out}/include")
  foreach(arch IN LISTS plan_archs)
    set(library "${out}/${plan_${arch}_${form}}")
    if(form STREQUAL "source")
      _ukforge_compile_table(${stem}_${arch}_table "${library}" "${out}/include")
      set(library ${stem}_${arch}_table)
      add_dependencies(${library} ${stem}_build)
    endif()
    _ukforge_add_arch(${arch_prefix}${arch} "${library}" "${out}" ${plan_${arch}_define})
    add_dependencies(${arch_prefix}${arch} ${stem}_build)
  endforeach()
  _ukforge_add_group(${group} ${arch_prefix} "${plan_archs}" "${out}")
  add_dependencies(${group} ${stem}_build)
endfunction()
