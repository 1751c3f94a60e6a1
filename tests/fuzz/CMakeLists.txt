# numcast_add_fuzzer(name libraries...) makes name_fuzzer from name_fuzzer.cc. scripts/fuzz builds
# these with Clang and runs them; other builds only show them to clang-tidy.
function(numcast_add_fuzzer name)
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}_fuzzer.cc)
  numcast_enable_warnings(${name}_fuzzer)
  target_include_directories(${name}_fuzzer PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name}_fuzzer PRIVATE numcast::numcast ${ARGN})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endfunction()

numcast_add_fuzzer(buffer_format)
numcast_add_fuzzer(descriptor)
numcast_add_fuzzer(npy)
numcast_add_fuzzer(tensor)
if(TARGET numcast_checkpoint_objects)
  numcast_add_fuzzer(gguf numcast_checkpoint_objects)
  numcast_add_fuzzer(importance numcast_checkpoint_objects)
  numcast_add_fuzzer(safetensors numcast_checkpoint_objects)
endif()
