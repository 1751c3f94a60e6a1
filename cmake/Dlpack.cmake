# dlpack::dlpack, for the tests and the Python bridge. The library itself does not need DLPack.
if(TARGET dlpack::dlpack)
  return()
endif()
# The header suits any processor, so a cross build takes the host's.
find_path(NUMCAST_DLPACK_INCLUDE_DIR dlpack/dlpack.h NO_CMAKE_FIND_ROOT_PATH)
if(NUMCAST_DLPACK_INCLUDE_DIR)
  add_library(dlpack::dlpack INTERFACE IMPORTED)
  target_include_directories(dlpack::dlpack INTERFACE ${NUMCAST_DLPACK_INCLUDE_DIR})
else()
  numcast_require(dlpack::dlpack dlpack dmlc/dlpack v1.1 BUILD_MOCK=OFF)
endif()
