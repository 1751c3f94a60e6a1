numcast_require_json()
find_package(Threads REQUIRED)

# Tests link these objects, since a shared library hides all but the public API.
add_library(numcast_checkpoint_objects OBJECT
  containers/array_file.cc
  containers/config.cc
  containers/folder.cc
  containers/gguf_read.cc
  containers/gguf_write.cc
  containers/importance_file.cc
  containers/index.cc
  containers/json.cc
  containers/read_header.cc
  containers/write_header.cc
  convert/chunk_reader.cc
  convert/convert.cc
  convert/convert_array.cc
  convert/convert_checkpoint.cc
  convert/convert_pipeline.cc
  convert/describe.cc
  convert/gguf_options.cc
  convert/gguf_recipe.cc
  convert/grid.cc
  convert/job.cc
  convert/loader_rules.cc
  convert/model_folder.cc
  convert/model_layers.cc
  convert/names.cc
  convert/part_reader.cc
  convert/patterns.cc
  convert/plan.cc
  convert/report_json.cc
  convert/run.cc
  convert/selection.cc
  convert/size_search.cc
  convert/survey.cc
  convert/tally.cc
  convert/targets.cc
  convert/ungroup.cc
  convert/unstack.cc
  convert/weighting.cc
  convert/worker.cc
  io/glob.cc
  io/input_file.cc
  io/options.cc
  io/output_file.cc
  io/paths.cc
  io/$<IF:$<PLATFORM_ID:Windows>,windows,posix>_file_system.cc
  io/replacement.cc
  io/undo_folder.cc
  layouts/awq.cc
  layouts/bitsandbytes.cc
  layouts/claims.cc
  layouts/comfy.cc
  layouts/compressed_tensors.cc
  layouts/compressed_tensors_loaders.cc
  layouts/compressed_tensors_read.cc
  layouts/declaration.cc
  layouts/foreign.cc
  layouts/fp8.cc
  layouts/gguf.cc
  layouts/gguf_records.cc
  layouts/gpt_oss.cc
  layouts/gptq.cc
  layouts/layer_patterns.cc
  layouts/loader_layout.cc
  layouts/mistral.cc
  layouts/modelopt.cc
  layouts/numcast.cc
  layouts/storage.cc
  layouts/stray_tensors.cc
  layouts/tensor.cc
  layouts/tiles.cc
  layouts/tools.cc
  layouts/unread.cc
  layouts/weight_finder.cc
  models/checkpoint.cc
  models/destination.cc
  models/family.cc
  models/family_row.cc
  models/ggml_mixes.cc
  models/gguf_model.cc
  models/gguf_parts.cc
  models/importance.cc
  models/layer_names.cc
  models/model_output.cc
  models/other_files.cc
  models/own_files.cc
  models/pruning.cc
  models/weight_copies.cc)
numcast_configure_library_part(numcast_checkpoint_objects)
numcast_precompile_headers(numcast_checkpoint_objects map memory)
target_compile_definitions(numcast_checkpoint_objects PRIVATE _FILE_OFFSET_BITS=64)
if(NUMCAST_GNU_FLAGS)
  # Threads and allocation report by exception. None leaves the library.
  target_compile_options(numcast_checkpoint_objects PRIVATE -fexceptions)
endif()
set(libraries absl::cleanup absl::inlined_vector absl::str_format absl::strings Threads::Threads
  $<$<PLATFORM_ID:Windows>:advapi32>)
set(libzip_objects "")
set(libzip_libraries "")
if(NUMCAST_NPZ)
  include(${PROJECT_SOURCE_DIR}/cmake/Libzip.cmake)
  target_sources(numcast_checkpoint_objects PRIVATE containers/zip.cc convert/npz.cc)
  target_link_libraries(numcast_checkpoint_objects PUBLIC numcast_libzip)
else()
  target_compile_definitions(numcast_checkpoint_objects PUBLIC NUMCAST_WITHOUT_NPZ)
endif()
target_link_libraries(numcast_checkpoint_objects
  PUBLIC numcast::numcast ${libraries} nlohmann_json::nlohmann_json)

# nlohmann/json is only headers, so an installed copy does not need it.
add_library(numcast_checkpoint $<TARGET_OBJECTS:numcast_checkpoint_objects> ${libzip_objects})
add_library(numcast::checkpoint ALIAS numcast_checkpoint)
target_link_libraries(numcast_checkpoint PUBLIC numcast::numcast
  PRIVATE ${libraries} ${libzip_libraries})
set_target_properties(numcast_checkpoint PROPERTIES EXPORT_NAME checkpoint
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
if(BUILD_SHARED_LIBS AND CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  target_link_options(numcast_checkpoint PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
endif()
