# Each dependency is the parent project's if it has one, else an installed package, else a pinned
# release that is fetched.
include(FetchContent)

# Further arguments, NAME=VALUE, configure a fetched copy and do not leave this function.
function(numcast_require target package repository tag)
  if(TARGET ${target})
    return()
  endif()
  find_package(${package} CONFIG QUIET)
  if(TARGET ${target})
    return()
  endif()
  message(STATUS "numcast: ${package} is not installed; fetching ${tag}")
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(BUILD_TESTING OFF)
  foreach(setting IN LISTS ARGN)
    string(REPLACE "=" ";" setting "${setting}")
    set(${setting})
  endforeach()
  FetchContent_Declare(${package}
    GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON)
  FetchContent_MakeAvailable(${package})
endfunction()

macro(numcast_require_abseil)
  numcast_require(absl::statusor absl abseil/abseil-cpp 20240722.1
    ABSL_PROPAGATE_CXX_STD=ON ABSL_USE_SYSTEM_INCLUDES=ON
    ABSL_ENABLE_INSTALL=${numcast_IS_TOP_LEVEL})
endmacro()

macro(numcast_require_cli_libraries)
  numcast_require(CLI11::CLI11 CLI11 CLIUtils/CLI11 v2.4.2)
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
