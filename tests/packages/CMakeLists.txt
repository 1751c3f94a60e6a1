# A separate project that uses numcast as a runtime would. scripts/lib/packages.sh drives it. It
# needs no test library, so it also carries the digest to other processors.
#
#   -DWAY=add_subdirectory|FetchContent|find_package  -DLOCATION=FOLDER|URL|PREFIX
#   -DCORE_ONLY=ON
#   -DABSEIL=before|after   When this project adds Abseil. By default it leaves that to numcast.
#   -DABSEIL_SOURCE=FOLDER  Where from. By default it takes the installed package.
#   -DBENCHMARK=FILE        Also builds that file as the program `benchmark`.
#   -DBACKENDS=REGEX        The back ends that must run, such as scalar,portable.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)
enable_testing()
include(FetchContent)
include(Footprint.cmake)

if(ABSEIL_SOURCE)
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(ABSL_PROPAGATE_CXX_STD ON CACHE BOOL "")
  set(BUILD_TESTING OFF CACHE BOOL "")
endif()
macro(add_abseil)
  if(ABSEIL_SOURCE)
    add_subdirectory(${ABSEIL_SOURCE} abseil EXCLUDE_FROM_ALL)
  else()
    find_package(absl CONFIG REQUIRED)
  endif()
endmacro()

if(ABSEIL STREQUAL "before")
  add_abseil()
endif()
if(ABSEIL OR CORE_ONLY)
  set(FETCHCONTENT_SOURCE_DIR_ABSL ${PROJECT_BINARY_DIR}/no-abseil-may-be-fetched)
endif()
if(ABSEIL STREQUAL "before" OR CORE_ONLY)
  set(CMAKE_DISABLE_FIND_PACKAGE_absl ON)
endif()
set(NUMCAST_CORE_ONLY ${CORE_ONLY})

describe_settings(before)
if(WAY STREQUAL "add_subdirectory")
  add_subdirectory(${LOCATION} _deps/numcast-build)
elseif(WAY STREQUAL "FetchContent")
  FetchContent_Declare(numcast GIT_REPOSITORY ${LOCATION} GIT_TAG main)
  FetchContent_MakeAvailable(numcast)
elseif(CORE_ONLY)
  find_package(numcast 0.3 CONFIG REQUIRED COMPONENTS core PATHS ${LOCATION} NO_DEFAULT_PATH)
else()
  # As a project that was written for the first release does.
  find_package(numcast 0.1 CONFIG REQUIRED PATHS ${LOCATION} NO_DEFAULT_PATH)
endif()
describe_settings(after)
list(REMOVE_ITEM after ${before})
if(after)
  message(SEND_ERROR "numcast changed its parent's settings: ${after}")
endif()
expect_only_libraries_below(${PROJECT_SOURCE_DIR})

if(ABSEIL STREQUAL "after")
  add_abseil()
endif()

add_executable(core_only core_only.cc)
target_link_libraries(core_only PRIVATE numcast::core)
add_test(NAME core_only COMMAND core_only)

if(NOT CORE_ONLY)
  add_executable(digest ../platforms/digest.cc ../platforms/digest_families.cc
    ../platforms/digest_ggml.cc ../platforms/digest_schemes.cc
    ../platforms/float_unit_cases.cc)
  target_include_directories(digest PRIVATE ..)
  # With this project's Abseil, the program links only if numcast has the same one.
  target_link_libraries(digest PRIVATE $<$<BOOL:${ABSEIL}>:absl::status> numcast::numcast)
  add_test(NAME digest COMMAND digest)
  set_tests_properties(digest PROPERTIES PASS_REGULAR_EXPRESSION "holds on ${BACKENDS}\\.")
endif()

if(BENCHMARK)
  add_executable(benchmark ${BENCHMARK})
  target_link_libraries(benchmark PRIVATE numcast::numcast)
endif()

if(TARGET numcast::checkpoint)
  if(NOT WAY STREQUAL "find_package" AND NOT NUMCAST_BUILD_CHECKPOINT)
    message(SEND_ERROR "numcast added its checkpoint library unasked")
  endif()
  add_executable(checkpoint checkpoint.cc)
  target_link_libraries(checkpoint PRIVATE numcast::checkpoint)
  add_test(NAME checkpoint COMMAND checkpoint)
endif()
