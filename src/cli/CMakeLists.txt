numcast_require_cli_libraries()

add_executable(numcast_cli
  convert.cc decimal.cc dtype.cc explain.cc info.cc main.cc report.cc table.cc
  $<IF:$<PLATFORM_ID:Windows>,windows,posix>_process.cc)
numcast_enable_warnings(numcast_cli)
numcast_precompile_headers(numcast_cli absl/strings/str_format.h)
target_include_directories(numcast_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(numcast_cli PRIVATE
  NUMCAST_VERSION_TEXT="${PROJECT_VERSION}" _FILE_OFFSET_BITS=64)
target_link_libraries(numcast_cli PRIVATE
  numcast::checkpoint absl::strings absl::str_format CLI11::CLI11
  $<$<PLATFORM_ID:Windows>:shell32>)
set_target_properties(numcast_cli PROPERTIES
  OUTPUT_NAME numcast RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NUMCAST_GNU_FLAGS)
  # Optimizing CLI11 doubles this file's compile time and gains nothing.
  set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endif()
