# The kinds of target that the other modules share. Public targets are imported ones, which a
# project may link into a library that it exports.

# A target that runs COMMAND, which writes `<base>.stamp` and `<base>.d`. With the stamp as the only
# output, a byproduct that keeps its time rebuilds nothing further.
function(_ukforge_add_stamped target base)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" COMMENT "COMMAND;DEPENDS;BYPRODUCTS")
  set(forget "")
  if(CMAKE_GENERATOR MATCHES "Makefiles")
    # CMake adds each depfile to the ones before, so a deleted input would rerun every build.
    set(forget COMMAND "${CMAKE_COMMAND}" -E rm -f
        "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/compiler_depend.internal")
  endif()
  add_custom_command(
    OUTPUT "${base}.stamp"
    BYPRODUCTS ${arg_BYPRODUCTS}
    COMMAND ${arg_COMMAND}
    ${forget}
    DEPENDS ${arg_DEPENDS}
    DEPFILE "${base}.d"
    COMMENT "${arg_COMMENT}"
    VERBATIM)
  add_custom_target(${target} DEPENDS "${base}.stamp")
endfunction()

# A static library of one generated table, built only if something links it.
function(_ukforge_compile_table target source)
  add_library(${target} STATIC EXCLUDE_FROM_ALL "${source}")
  target_include_directories(${target} PRIVATE ${ARGN})
  # The tables' private names are the same, so they cannot share a translation unit.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
  if(NOT CMAKE_C_COMPILER_LOADED)
    set_source_files_properties("${source}" PROPERTIES LANGUAGE CXX)
  endif()
endfunction()

# The public target of one arch. `library` is a target or a file.
function(_ukforge_add_arch target library folder define)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(${target} INTERFACE "${library}")
  target_include_directories(${target} INTERFACE "${folder}/include")
  target_compile_definitions(${target} INTERFACE ${define})
endfunction()

# The public target of several archs, whose bitcode is in `folder`.
function(_ukforge_add_group target arch_prefix archs folder)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  set_target_properties(${target} PROPERTIES UKFORGE_ARCHS "${archs}" UKFORGE_OUTPUT_DIR "${folder}")
  list(TRANSFORM archs PREPEND ${arch_prefix})
  target_link_libraries(${target} INTERFACE ${archs})
endfunction()
