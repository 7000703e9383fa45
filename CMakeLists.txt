# The development build: warnings as errors, sanitizers, the native unit tests, fuzzers and compile_commands.json.
# binding.gyp builds the same sources for users. Run this through cmake-js, which supplies Node's headers.
cmake_minimum_required(VERSION 3.20)
project(jobgauge C CXX)

set(JOBGAUGE_SANITIZE "" CACHE STRING "What to pass to -fsanitize=, such as address,undefined or thread")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The scripts set CMAKE_UNITY_BUILD, because most of the time goes on the standard headers. Each target is then one
# translation unit, as it is in binding.gyp, so two of its files cannot use the same private name.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_package(Threads REQUIRED)
find_package(doctest REQUIRED)

include_directories(native)
add_compile_options(-O0 -g1 -Wall -Wextra -Wno-missing-field-initializers -Werror)
if(JOBGAUGE_SANITIZE)
  add_compile_options(-fsanitize=${JOBGAUGE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${JOBGAUGE_SANITIZE})
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS native/core/*.cpp)
add_library(core STATIC ${core_sources})
target_link_libraries(core PUBLIC Threads::Threads)

file(GLOB addon_sources CONFIGURE_DEPENDS native/addon/*.cpp)
add_library(addon MODULE ${addon_sources})
target_include_directories(addon SYSTEM PRIVATE ${CMAKE_JS_INC} node_modules/node-addon-api)
target_compile_definitions(addon PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_link_libraries(addon PRIVATE core)
set_target_properties(addon PROPERTIES PREFIX "" SUFFIX .node LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

file(GLOB launcher_sources CONFIGURE_DEPENDS native/tools/launcher/*.cpp)
add_executable(jobgauge ${launcher_sources})
file(GLOB parasol_sources CONFIGURE_DEPENDS native/tools/parasol/*.cpp)
add_executable(parasol-wrapper ${parasol_sources})
file(GLOB gpu_sources CONFIGURE_DEPENDS native/tools/gpu/*.cpp)
add_executable(gpu-reader ${gpu_sources})
target_link_libraries(gpu-reader PRIVATE core ${CMAKE_DL_LIBS})
add_executable(jobgauge-mark native/tools/mark.cpp)
add_executable(signal-witness native/tools/witness.cpp)
target_link_libraries(signal-witness PRIVATE core)
add_executable(spike native/tools/spike.cpp)
add_library(task-prolog MODULE native/tools/task_prolog.cpp)

file(GLOB test_sources CONFIGURE_DEPENDS test/native/*.cpp)
add_executable(native-tests ${test_sources})
set_source_files_properties(test/native/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(native-tests PRIVATE FIXTURES="${CMAKE_SOURCE_DIR}/test/fixtures" DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(native-tests PRIVATE core doctest::doctest)

# These link only with Clang, and JOBGAUGE_SANITIZE must include fuzzer-no-link.
foreach(name counters marks)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL test/fuzz/${name}.cpp)
  target_link_libraries(fuzz-${name} PRIVATE core -fsanitize=fuzzer)
endforeach()

# Here only so that the linter knows how they are compiled.
add_executable(workload EXCLUDE_FROM_ALL test/harness/workload.cpp)
add_executable(floor EXCLUDE_FROM_ALL bench/baselines/floor.c)
