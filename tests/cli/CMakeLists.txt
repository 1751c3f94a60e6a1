# They run the program from a POSIX shell. NUMCAST_TEST_COMMAND points them at another build of it.
if(NOT TARGET numcast_cli OR WIN32)
  return()
endif()

numcast_add_test(cli program.cc array_schemes_test.cc arrays_test.cc block_formats_test.cc
  checkpoints_test.cc families_test.cc gguf_test.cc importance_test.cc integer_layouts_test.cc
  limits_test.cc loss_test.cc mixes_test.cc model_folders_test.cc
  models_test.cc modes_test.cc other_tools_test.cc
  outputs_test.cc pipelines_test.cc
  selection_test.cc shards_test.cc types_test.cc unknown_scales_test.cc)
if(NUMCAST_NPZ)
  target_sources(cli_test PRIVATE npz_test.cc)
else()
  target_sources(cli_test PRIVATE no_npz_test.cc)
endif()
target_link_libraries(cli_test PRIVATE numcast_test_files)
add_dependencies(cli_test numcast_cli)
set(command ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:numcast_cli>)
list(JOIN command "' '" command)
target_compile_definitions(cli_test PRIVATE "NUMCAST_COMMAND=\"'${command}'\"")
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING_EMULATOR
   AND NOT CMAKE_CXX_FLAGS MATCHES "sanitize")
  target_compile_definitions(cli_test PRIVATE NUMCAST_CAN_CAP_MEMORY)
endif()
