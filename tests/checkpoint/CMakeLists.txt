if(NOT TARGET numcast_checkpoint)
  return()
endif()

add_library(numcast_test_files STATIC files.cc)
numcast_configure_test_program(numcast_test_files)

numcast_add_test(checkpoint api_test.cc glob_test.cc paths_test.cc replacement_test.cc text_test.cc)
target_link_libraries(checkpoint_test PRIVATE numcast_checkpoint_objects numcast_test_files)
set(drive "")
if(WIN32 AND NOT CMAKE_HOST_WIN32)
  set(drive Z:) # Wine's name for the host's root. The tests work on another drive.
endif()
target_compile_definitions(checkpoint_test PRIVATE
  "NUMCAST_DATA_FOLDER=\"${drive}${CMAKE_CURRENT_SOURCE_DIR}/data\"")
