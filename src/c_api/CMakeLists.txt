target_sources(numcast PRIVATE
  arguments.cc boundary.cc casts.cc loss.cc operations.cc quantization.cc schemes.cc types.cc)
if(NUMCAST_GNU_FLAGS)
  # It catches what a failed allocation throws, which must not reach a C caller.
  set_source_files_properties(boundary.cc TARGET_DIRECTORY numcast
    PROPERTIES COMPILE_OPTIONS -fexceptions SKIP_PRECOMPILE_HEADERS ON)
endif()
