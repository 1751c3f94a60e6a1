# dlpack::dlpack, for the tests. The library itself does not need DLPack.
if(TARGET dlpack::dlpack)
  return()
endif()
# The header suits any processor, so a cross build takes the host's.
find_path(NUMCAST_DLPACK_INCLUDE_DIR dlpack/dlpack.h NO_CMAKE_FIND_ROOT_PATH)
set(dlpack_include_dir ${NUMCAST_DLPACK_INCLUDE_DIR})
if(NOT dlpack_include_dir)
  # CMake 4 refuses DLPack's CMakeLists.txt as too old. Naming a folder without one skips it.
  FetchContent_Declare(dlpack
    GIT_REPOSITORY https://github.com/dmlc/dlpack.git GIT_TAG v1.1 GIT_SHALLOW ON
    SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(dlpack)
  FetchContent_GetProperties(dlpack)
  set(dlpack_include_dir ${dlpack_SOURCE_DIR}/include)
endif()
add_library(dlpack::dlpack INTERFACE IMPORTED)
target_include_directories(dlpack::dlpack INTERFACE ${dlpack_include_dir})
