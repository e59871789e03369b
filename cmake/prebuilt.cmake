# Libraries of the committed bitcode, which need only CMake and the project's compiler.

# Reads the variables of `targets.cmake`, which is in the folder `generated`.
function(_ukforge_add_prebuilt generated picked without work)
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/list_bytes.cmake")
  foreach(arch IN LISTS UKFORGE_PREBUILT_ARCHS)
    set(table ukforge_prebuilt_${arch})
    _ukforge_compile_table(${table} "${generated}/${UKFORGE_PREBUILT_${arch}_SOURCES}"
                           "${generated}/include" "${work}")
    foreach(family IN LISTS without)
      target_compile_definitions(${table} PRIVATE ${UKFORGE_PREBUILT_WITHOUT_${family}})
    endforeach()
    foreach(file IN LISTS UKFORGE_PREBUILT_${arch}_BITCODE)
      add_custom_command(
        OUTPUT "${work}/${file}.inc"
        COMMAND "${CMAKE_COMMAND}" "-DINPUT=${generated}/${file}" "-DOUTPUT=${work}/${file}.inc"
                -P "${script}"
        DEPENDS "${generated}/${file}" "${script}"
        COMMENT "Listing the bytes of ${file}"
        VERBATIM)
      target_sources(${table} PRIVATE "${work}/${file}.inc")
    endforeach()
    _ukforge_add_arch(ukforge::prebuilt_${arch} ${table} "${generated}"
                      ${UKFORGE_PREBUILT_${arch}_DEFINES})
  endforeach()

  set(absent ${picked})
  list(REMOVE_ITEM absent ${UKFORGE_PREBUILT_ARCHS})
  list(REMOVE_ITEM picked ${absent})
  _ukforge_add_group(ukforge::prebuilt ukforge::prebuilt_ "${picked}" "${generated}")
  if(absent)
    # This fails only a project that links the target, which would silently lack those archs.
    list(JOIN absent ", " absent)
    add_custom_target(ukforge_prebuilt_refusal
      COMMAND "${CMAKE_COMMAND}" -E echo
              "error: nothing is prebuilt for ${absent} in UKFORGE_ARCHS: link ukforge::embedded"
      COMMAND "${CMAKE_COMMAND}" -E false
      VERBATIM)
    add_dependencies(ukforge::prebuilt ukforge_prebuilt_refusal)
  endif()
endfunction()
