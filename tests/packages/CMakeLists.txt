# A separate project that uses numcast as a runtime would. scripts/lib/packages.sh drives it.
#
#   -DWAY=add_subdirectory|FetchContent|find_package  -DLOCATION=FOLDER|URL|PREFIX  [-DCORE_ONLY=ON]
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)
enable_testing()
include(FetchContent)
include(Footprint.cmake)

# From here on, Abseil is the parent's or nobody's.
if(NOT CORE_ONLY AND NOT WAY STREQUAL "find_package")
  find_package(absl CONFIG REQUIRED)
endif()
if(CORE_ONLY OR NOT WAY STREQUAL "find_package")
  set(CMAKE_DISABLE_FIND_PACKAGE_absl ON)
  set(FETCHCONTENT_SOURCE_DIR_ABSL ${PROJECT_BINARY_DIR}/no-abseil-may-be-fetched)
endif()
set(NUMCAST_CORE_ONLY ${CORE_ONLY})

describe_settings(before)
if(WAY STREQUAL "add_subdirectory")
  add_subdirectory(${LOCATION} _deps/numcast-build)
elseif(WAY STREQUAL "FetchContent")
  FetchContent_Declare(numcast GIT_REPOSITORY ${LOCATION} GIT_TAG main)
  FetchContent_MakeAvailable(numcast)
elseif(CORE_ONLY)
  find_package(numcast 0.1 CONFIG REQUIRED COMPONENTS core PATHS ${LOCATION} NO_DEFAULT_PATH)
else()
  find_package(numcast 0.1 CONFIG REQUIRED PATHS ${LOCATION} NO_DEFAULT_PATH)
endif()
describe_settings(after)
list(REMOVE_ITEM after ${before})
if(after)
  message(SEND_ERROR "numcast changed its parent's settings: ${after}")
endif()
expect_only_libraries_below(${PROJECT_SOURCE_DIR})

add_executable(core_only core_only.cc)
target_link_libraries(core_only PRIVATE numcast::core)
add_test(NAME core_only COMMAND core_only)

if(NOT CORE_ONLY)
  add_executable(digest ../platforms/digest.cc ../platforms/digest_families.cc)
  # For the one internal header with which it goes through the back ends.
  set_source_files_properties(../platforms/digest.cc PROPERTIES
    INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/../../src)
  target_link_libraries(digest PRIVATE numcast::numcast)
  add_test(NAME digest COMMAND digest)
endif()
