# Each dependency is the parent project's if it has one, else an installed package, else a pinned
# release that is fetched.
include(FetchContent)
include(${CMAKE_CURRENT_LIST_DIR}/ParentsAbseil.cmake)

# Further arguments, NAME=VALUE, configure the copy and do not leave this function.
function(numcast_fetch package repository tag)
  message(STATUS "numcast: fetching ${package} ${tag}")
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(BUILD_TESTING OFF)
  # Abseil's types depend on the standard, and some compilers' default is C++14.
  if(NOT CMAKE_CXX_STANDARD OR CMAKE_CXX_STANDARD MATCHES "^(98|11|14)$")
    set(CMAKE_CXX_STANDARD 17)
  endif()
  foreach(setting IN LISTS ARGN)
    string(REPLACE "=" ";" setting "${setting}")
    set(${setting})
  endforeach()
  FetchContent_Declare(${package}
    GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON)
  FetchContent_MakeAvailable(${package})
endfunction()

# The arguments after `target` are those of numcast_fetch.
function(numcast_require target package)
  if(NOT TARGET ${target})
    find_package(${package} CONFIG QUIET)
  endif()
  if(NOT TARGET ${target})
    numcast_fetch(${package} ${ARGN})
  endif()
endfunction()

# Whether to pass over an installed library. A wheel should run on other machines, so it fetches its
# libraries and links them statically. Without a network, `pip install` still takes the installed ones.
function(numcast_wheel_fetches result package repository)
  string(TOUPPER ${package} name)
  set(${result} OFF PARENT_SCOPE)
  if(NOT SKBUILD OR NOT numcast_IS_TOP_LEVEL)
    return()
  endif()
  set(failure 0)
  if(NOT FETCHCONTENT_SOURCE_DIR_${name})
    execute_process(COMMAND git ls-remote https://github.com/${repository}.git HEAD
      TIMEOUT 30 RESULT_VARIABLE failure OUTPUT_QUIET ERROR_QUIET)
  endif()
  if(failure)
    message(WARNING "numcast cannot fetch ${package}, so this wheel will need the installed one")
  else()
    set(${result} ON PARENT_SCOPE)
  endif()
endfunction()

# An installed numcast needs its Abseil installed too.
function(numcast_fetch_abseil)
  set(installs ${NUMCAST_INSTALL})
  if(NUMCAST_BUILD_C_LIBRARY)
    set(BUILD_SHARED_LIBS OFF)
  endif()
  numcast_fetch(absl abseil/abseil-cpp 20240722.1
    ABSL_PROPAGATE_CXX_STD=ON ABSL_USE_SYSTEM_INCLUDES=ON ABSL_ENABLE_INSTALL=${installs})
  if(NOT installs)
    FetchContent_GetProperties(absl BINARY_DIR folder)
    set_property(DIRECTORY ${folder} PROPERTY EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# A distribution's Abseil is shared, and its archives cannot go into a shared library.
macro(numcast_find_abseil_if_fit)
  numcast_wheel_fetches(numcast_must_fetch absl abseil/abseil-cpp)
  if(NOT NUMCAST_BUILD_C_LIBRARY AND NOT numcast_must_fetch)
    find_package(absl CONFIG QUIET)
  endif()
endmacro()

# Only after the parent's last line is it known that the parent adds no Abseil of its own. CMake
# forbids add_subdirectory in a deferred call, and a separate build of Abseil would lack the parent's
# toolchain and flags. So the fetch waits for the one event after the deferred calls: CMake clears
# CMAKE_CURRENT_LIST_DIR as it leaves the top-level file.
function(numcast_find_or_fetch_abseil folder)
  numcast_find_abseil_if_fit()
  if(NOT TARGET absl::statusor)
    set_property(GLOBAL PROPERTY NUMCAST_FOLDER "${folder}")
    variable_watch(CMAKE_CURRENT_LIST_DIR numcast_fetch_abseil_at_end)
  endif()
endfunction()

function(numcast_fetch_abseil_at_end variable access value)
  if(NOT access MATCHES "READ" AND value STREQUAL "" AND NOT TARGET absl::statusor)
    get_property(folder GLOBAL PROPERTY NUMCAST_FOLDER)
    numcast_use_settings_of("${folder}")
    numcast_fetch_abseil()
  endif()
endfunction()

function(numcast_require_abseil)
  if(NOT PROJECT_IS_TOP_LEVEL)
    numcast_provide_abseil_last(numcast_find_or_fetch_abseil)
    return()
  endif()
  numcast_find_abseil_if_fit()
  if(NOT TARGET absl::statusor)
    numcast_fetch_abseil()
  endif()
endfunction()

macro(numcast_require_cli_libraries)
  numcast_require(CLI11::CLI11 CLI11 CLIUtils/CLI11 v2.4.2)
endmacro()

macro(numcast_require_json)
  numcast_require(nlohmann_json::nlohmann_json nlohmann_json nlohmann/json v3.11.3
    JSON_SystemInclude=ON)
endmacro()

macro(numcast_require_googletest)
  numcast_require(GTest::gmock GTest google/googletest v1.15.2 INSTALL_GTEST=OFF)
endmacro()

macro(numcast_require_benchmark)
  numcast_require(benchmark::benchmark benchmark google/benchmark v1.9.1
    BENCHMARK_ENABLE_TESTING=OFF BENCHMARK_ENABLE_INSTALL=OFF)
endmacro()
