numcast_require_cli_libraries()
find_package(Threads REQUIRED)

# The fuzz target links these without the rest.
add_library(numcast_cli_parsers STATIC
  checkpoint/block_scheme.cc
  checkpoint/index.cc
  checkpoint/json.cc
  checkpoint/read_header.cc
  checkpoint/write_header.cc
  text.cc)
numcast_enable_warnings(numcast_cli_parsers)
target_include_directories(numcast_cli_parsers PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(numcast_cli_parsers
  PUBLIC numcast::numcast absl::strings absl::str_format
  PRIVATE nlohmann_json::nlohmann_json)

add_executable(numcast_cli
  array_file.cc
  checkpoint/checkpoint.cc
  checkpoint/convert_checkpoint.cc
  checkpoint/describe.cc
  checkpoint/destination.cc
  checkpoint/plan.cc
  convert.cc
  convert_array.cc
  decimal.cc
  dtype.cc
  explain.cc
  info.cc
  input_file.cc
  job.cc
  loss.cc
  main.cc
  names.cc
  output_file.cc
  overflows.cc
  report.cc
  staging.cc
  worker.cc)
numcast_enable_warnings(numcast_cli)
numcast_precompile_headers(numcast_cli absl/strings/str_format.h filesystem)
target_compile_definitions(numcast_cli PRIVATE
  NUMCAST_VERSION_TEXT="${PROJECT_VERSION}" _FILE_OFFSET_BITS=64)
target_link_libraries(numcast_cli PRIVATE numcast_cli_parsers CLI11::CLI11 Threads::Threads)
set_target_properties(numcast_cli PROPERTIES
  OUTPUT_NAME numcast RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NUMCAST_GNU_FLAGS)
  # Optimizing CLI11 doubles this file's compile time and gains nothing.
  set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endif()
