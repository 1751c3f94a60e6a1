find_package(CUDAToolkit REQUIRED)
include(Sources.cmake)

add_library(numcast_cuda ${NUMCAST_CUDA_SOURCES})
add_library(numcast::cuda ALIAS numcast_cuda)
target_include_directories(numcast_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_features(numcast_cuda PRIVATE cuda_std_17)
# Streams and errors belong to one runtime, so this shares the caller's.
target_link_libraries(numcast_cuda PUBLIC numcast::core CUDA::cudart)
set_target_properties(numcast_cuda PROPERTIES EXPORT_NAME cuda CUDA_RUNTIME_LIBRARY None
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
numcast_enable_warnings(numcast_cuda)
if(BUILD_SHARED_LIBS)
  target_compile_definitions(numcast_cuda PRIVATE NUMCAST_BUILDING_SHARED)
endif()
