# find_package(numcast CONFIG) defines numcast::numcast and numcast::core. With COMPONENTS core it
# defines only the second, and needs no Abseil.
include(CMakeFindDependencyMacro)
include(${CMAKE_CURRENT_LIST_DIR}/numcastCore.cmake)
if(numcast_FIND_COMPONENTS STREQUAL "core")
  return()
endif()

if(NOT EXISTS ${CMAKE_CURRENT_LIST_DIR}/numcastLibrary.cmake)
  set(numcast_FOUND FALSE)
  set(numcast_NOT_FOUND_MESSAGE "this copy has only numcast::core; ask for COMPONENTS core")
  return()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/ParentsAbseil.cmake)
numcast_provide_abseil_last(numcast_find_abseil)
include(${CMAKE_CURRENT_LIST_DIR}/numcastLibrary.cmake)

if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/numcastCheckpoint.cmake)
  find_dependency(Threads)
  include(${CMAKE_CURRENT_LIST_DIR}/numcastCheckpoint.cmake)
elseif("checkpoint" IN_LIST numcast_FIND_COMPONENTS AND numcast_FIND_REQUIRED_checkpoint)
  set(numcast_FOUND FALSE)
  set(numcast_NOT_FOUND_MESSAGE "this copy was built without NUMCAST_BUILD_CHECKPOINT")
endif()
