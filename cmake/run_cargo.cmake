# A script that builds the program in ROOT with CARGO, PROFILE and TARGET_DIR. It writes a copy at
# CLI, since others may share the target folder, and `CLI.stamp` and `CLI.d` beside it.
cmake_minimum_required(VERSION 3.25)

if(NOT CARGO)
  message(FATAL_ERROR
          "cargo was not found, and ukernels from source need the ukforge program. Install Rust, "
          "name a built program in UKFORGE_CLI, or link ukforge::prebuilt.")
endif()

# Make names its job server here, but does not pass the pipe on.
unset(ENV{MAKEFLAGS})
unset(ENV{MFLAGS})
# These are for the project's platform. CMake also sets some only while it configures, and each
# change would make cargo build again.
foreach(variable CC CXX CFLAGS CXXFLAGS)
  unset(ENV{${variable}})
endforeach()
execute_process(
  COMMAND "${CARGO}" build --locked --package ukforge --bin ukforge --profile "${PROFILE}"
          --target-dir "${TARGET_DIR}" --message-format json-render-diagnostics
  WORKING_DIRECTORY "${ROOT}"
  OUTPUT_VARIABLE messages
  COMMAND_ERROR_IS_FATAL ANY)
# Cargo's configuration can move the program, so its path is not guessed.
string(REGEX MATCH "\"executable\":\"([^\"\\\\]|\\\\.)*\"" member "${messages}")
string(JSON built GET "{${member}}" executable)

file(READ "${built}.d" rule)
string(FIND "${rule}" ": " colon)
string(SUBSTRING "${rule}" ${colon} -1 inputs)
string(REPLACE " " "\\ " stamp "${CLI}.stamp")
string(REPLACE "$" "$$" rule "${stamp}${inputs}")
string(REPLACE "#" "\\#" rule "${rule}")
file(WRITE "${CLI}.d" "${rule}")
file(COPY_FILE "${built}" "${CLI}" ONLY_IF_DIFFERENT)
file(TOUCH "${CLI}.stamp")
