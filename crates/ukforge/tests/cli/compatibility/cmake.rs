//! What a CMake project sees of ukforge.

use super::{in_package, keeps};
use crate::Folder;

/// Writes a line for each public name. A keyword is tried by what it does.
const PROJECT: &str = r#"
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES C)
add_subdirectory("$ENV{CHECKOUT}" ukforge)

function(record)
  list(JOIN ARGN " " line)
  file(APPEND "${CMAKE_BINARY_DIR}/found.txt" "${line}\n")
endfunction()

# With no program, this would have cargo build one.
if(UKFORGE_CLI)
  ukforge_add_ukernels(default)
  ukforge_add_ukernels(own MANIFEST other/arch.toml ARCHS gfx90a EXCLUDE_FROM_ALL)
  foreach(name default own)
    get_target_property(is_excluded ${name}_build EXCLUDE_FROM_ALL)
    record(target ${name}_build EXCLUDE_FROM_ALL=${is_excluded})
  endforeach()
endif()

foreach(folder "${PROJECT_SOURCE_DIR}" "$ENV{CHECKOUT}")
  get_directory_property(imported DIRECTORY "${folder}" IMPORTED_TARGETS)
  foreach(target IN LISTS imported)
    record(target ${target})
    foreach(property UKFORGE_ARCHS UKFORGE_OUTPUT_DIR)
      get_target_property(value ${target} ${property})
      if(value)
        record(property ${target} ${property})
      endif()
    endforeach()
  endforeach()
endforeach()
get_cmake_property(variables CACHE_VARIABLES)
list(FILTER variables INCLUDE REGEX "^UKFORGE_")
foreach(variable IN LISTS variables)
  record(option ${variable})
endforeach()
"#;

#[test]
fn targets_properties_and_options_stay() {
    let checkout = in_package("../..").canonicalize().unwrap();
    let folder = Folder::new().env("CHECKOUT", checkout.to_str().unwrap());
    folder.write("CMakeLists.txt", PROJECT);
    for (root, manifest) in [(".", "[arch.gfx942]"), ("other", "[arch.gfx90a]\n[arch.gfx1100]")] {
        folder.write(&format!("{root}/arch.toml"), manifest);
        folder.write(&format!("{root}/ukernels/one.c"), "int one(void) { return 1; }");
    }
    // Cargo's options exist only when no program is named.
    for program in [env!("CARGO_BIN_EXE_ukforge"), ""] {
        let mut cmake = folder.command("cmake", "-S . -B build");
        let output = cmake.arg(format!("-DUKFORGE_CLI={program}")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    let found = String::from_utf8(folder.read("build/found.txt")).unwrap();
    keeps("cmake.txt", &found.lines().map(String::from).collect());
}
