include(CMakeFindDependencyMacro)
find_dependency(numcast)
include(${CMAKE_CURRENT_LIST_DIR}/runtimeTargets.cmake)
