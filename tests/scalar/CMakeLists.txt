numcast_add_test(scalar foreign_types_test.cc scalar_test.cc type_queries_test.cc)
target_link_libraries(scalar_test PRIVATE absl::hash)

find_path(NUMCAST_EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3)
if(NUMCAST_EIGEN_INCLUDE_DIR)
  target_include_directories(scalar_test SYSTEM PRIVATE ${NUMCAST_EIGEN_INCLUDE_DIR})
  set_source_files_properties(foreign_types_test.cc PROPERTIES COMPILE_DEFINITIONS NUMCAST_TEST_EIGEN)
else()
  message(NOTICE "numcast: Eigen is not installed; leaving out the test that needs it")
endif()

add_subdirectory(fast_paths)

# Not in that folder, whose C compiler may want another kind of precompiled header.
numcast_add_test(fast_paths fast_paths/fast_paths_test.cc)
target_link_libraries(fast_paths_test PRIVATE numcast_fast_paths)
