numcast_require_benchmark()

# numcast_add_benchmark(name sources...) makes the Google Benchmark program name_benchmark.
function(numcast_add_benchmark name)
  add_executable(${name}_benchmark ${ARGN})
  numcast_enable_warnings(${name}_benchmark)
  target_link_libraries(${name}_benchmark PRIVATE numcast::numcast benchmark::benchmark)
endfunction()

add_library(numcast_moves STATIC)
set_target_properties(numcast_moves PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(numcast_moves PUBLIC . ${PROJECT_SOURCE_DIR}/src)
foreach(isa IN LISTS NUMCAST_ISAS)
  if(NOT isa STREQUAL "avx512vbmi")
    numcast_add_isa_objects(numcast_moves ${isa})
    target_sources(numcast_moves_${isa} PRIVATE move_kernels.cc)
  endif()
endforeach()
get_target_property(built_isas numcast_moves COMPILE_DEFINITIONS)
target_compile_definitions(numcast_moves INTERFACE ${built_isas})
target_link_libraries(numcast_moves PUBLIC numcast::numcast)

add_executable(long_arrays long_arrays.cc)
numcast_enable_warnings(long_arrays)
target_link_libraries(long_arrays PRIVATE numcast_moves)

add_executable(cliffs cliffs.cc)
numcast_enable_warnings(cliffs)
target_link_libraries(cliffs PRIVATE numcast::numcast absl::strings)

# scripts/compare builds ggml in this folder.
set(NUMCAST_GGML_DIR "" CACHE PATH "Holds ggml's source in ggml/, and a build of it in build/")
if(NUMCAST_GGML_DIR)
  add_library(numcast_ggml INTERFACE)
  target_include_directories(numcast_ggml SYSTEM INTERFACE ${NUMCAST_GGML_DIR}/ggml/include
    ${NUMCAST_GGML_DIR}/ggml/src ${NUMCAST_GGML_DIR}/ggml/src/ggml-cpu)
  target_link_libraries(numcast_ggml INTERFACE ${NUMCAST_GGML_DIR}/build/src/libggml-base.so)

  add_executable(plain_c plain_c.cc)
  numcast_enable_warnings(plain_c)
  target_link_libraries(plain_c PRIVATE numcast::numcast numcast_ggml)

  add_library(numcast_native_ggml INTERFACE)
  target_link_libraries(numcast_native_ggml INTERFACE numcast_ggml)
  target_compile_options(numcast_native_ggml INTERFACE -O3 -march=native -falign-loops=64
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>) # GCC 12 sees that in its own intrinsics.

  foreach(check ggml_check ggml_grid_check)
    add_executable(${check} ${PROJECT_SOURCE_DIR}/tests/peers/${check}.cc)
    numcast_enable_warnings(${check})
    target_include_directories(${check} PRIVATE . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${check} PRIVATE numcast::numcast numcast_native_ggml)
  endforeach()
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    # One file has ggml's x86 encoders. The linker drops its products, which need all of ggml-cpu.
    enable_language(C)
    set(x86_encoders ${NUMCAST_GGML_DIR}/ggml/src/ggml-cpu/arch/x86/quants.c)
    set_source_files_properties(${x86_encoders} PROPERTIES COMPILE_OPTIONS "-w;-ffunction-sections")
    target_sources(ggml_check PRIVATE ${x86_encoders})
    target_link_options(ggml_check PRIVATE LINKER:--gc-sections)
  endif()
endif()

# The check needs only ggml's reference code. The benchmarks also need its kernels.
set(ggml_kernels ${NUMCAST_GGML_DIR}/build/src/libggml-cpu.so)
if(NUMCAST_GGML_DIR AND EXISTS ${ggml_kernels})
  add_executable(short_rows short_rows.cc)
  numcast_enable_warnings(short_rows)
  target_link_libraries(short_rows PRIVATE numcast::numcast ${ggml_kernels} numcast_native_ggml)

  add_executable(quantizers quantizers.cc)
  numcast_enable_warnings(quantizers)
  target_link_libraries(quantizers PRIVATE numcast::numcast ${ggml_kernels} numcast_native_ggml XNNPACK)
endif()

numcast_add_benchmark(cast cast_benchmark.cc)
numcast_add_benchmark(arithmetic arithmetic_benchmark.cc)

# Built as a runtime builds its own kernels.
if(NUMCAST_GNU_FLAGS AND NOT CMAKE_CROSSCOMPILING)
  add_executable(single_values single_values.cc)
  numcast_enable_warnings(single_values)
  target_compile_options(single_values PRIVATE -O3 -march=native)
  target_link_libraries(single_values PRIVATE numcast::core)
endif()
