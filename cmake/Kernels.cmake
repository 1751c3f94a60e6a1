# Kernel sources are compiled once per instruction set, each time into its own object library.
# NUMCAST_ISAS lists those sets.
include(CheckCXXCompilerFlag)
include(CheckCXXSymbolExists)

set(NUMCAST_BEST_BACKEND avx512 CACHE STRING "Build no back end above this one")

set(numcast_isas_up_to_scalar "")
set(numcast_isas_up_to_portable portable)
set(numcast_isas_up_to_avx2 portable avx2)
set(numcast_isas_up_to_avx512 portable avx2 avx512 avx512vbmi)
if(NOT DEFINED numcast_isas_up_to_${NUMCAST_BEST_BACKEND})
  message(FATAL_ERROR
    "NUMCAST_BEST_BACKEND is '${NUMCAST_BEST_BACKEND}'; use scalar, portable, avx2 or avx512")
endif()

set(CMAKE_REQUIRED_QUIET ON)
if(APPLE)
  # One command may compile for both processors. The sources then decide, for each slice.
  set(NUMCAST_TARGET_HAS_KERNELS ON)
  set(NUMCAST_TARGET_X86_64 ON)
  if(CMAKE_OSX_ARCHITECTURES MATCHES "^arm64e?$" OR
     (NOT CMAKE_OSX_ARCHITECTURES AND CMAKE_SYSTEM_PROCESSOR STREQUAL "arm64" AND NOT XCODE))
    set(NUMCAST_TARGET_X86_64 OFF)
  endif()
else()
  foreach(macro NUMCAST_TARGET_HAS_KERNELS NUMCAST_TARGET_X86_64)
    check_cxx_symbol_exists(${macro} ${PROJECT_SOURCE_DIR}/src/platform/vector_targets.h ${macro})
  endforeach()
endif()

# src/platform/cpu.cc checks the CPU for the same features, and bazel/kernels.bzl has the same flags.
set(numcast_avx2_flags -mavx2 -mfma -mf16c -mpopcnt)
set(can_use_avx ${NUMCAST_TARGET_X86_64})
if(can_use_avx AND (WIN32 OR CYGWIN) AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC spills wide vectors with aligned moves, but cannot align Windows' stack (its bug 54412).
  check_cxx_compiler_flag(-Wa,-muse-unaligned-vector-move NUMCAST_HAS_UNALIGNED_MOVES)
  set(can_use_avx ${NUMCAST_HAS_UNALIGNED_MOVES})
  list(APPEND numcast_avx2_flags -Wa,-muse-unaligned-vector-move)
endif()
set(numcast_avx512_flags ${numcast_avx2_flags}
  -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl)
set(numcast_avx512vbmi_flags ${numcast_avx512_flags}
  -mavx512vbmi -mavx512bitalg -mavx512vpopcntdq)

set(NUMCAST_ISAS "")
if(NUMCAST_BEST_BACKEND STREQUAL "scalar")
  set(why_scalar "NUMCAST_BEST_BACKEND asks for that")
elseif(NOT (NUMCAST_GNU_FLAGS OR numcast_gnu_prefix) OR NOT NUMCAST_TARGET_HAS_KERNELS)
  string(CONCAT why_scalar "the others need GCC, Clang or clang-cl, and x86-64, little-endian "
    "AArch64, s390x, or WebAssembly with -msimd128")
elseif(can_use_avx)
  set(NUMCAST_ISAS ${numcast_isas_up_to_${NUMCAST_BEST_BACKEND}})
else()
  set(NUMCAST_ISAS portable)
endif()

set(backends scalar ${NUMCAST_ISAS})
list(REMOVE_ITEM backends avx512vbmi)
list(JOIN backends ", " backends)
message(STATUS "numcast: back ends: ${backends}")
if(NOT NUMCAST_ISAS)
  message(WARNING "numcast gets only the scalar back end, since ${why_scalar}. "
    "Its results are the same, but it is several times slower.")
endif()

# Makes the object library OWNER_ISA, whose objects go into OWNER.
function(numcast_add_isa_objects owner isa)
  string(TOUPPER ${isa} ISA)
  add_library(${owner}_${isa} OBJECT)
  numcast_configure_library_part(${owner}_${isa})
  target_compile_definitions(${owner}_${isa} PRIVATE NUMCAST_SIMD NUMCAST_SIMD_${ISA})
  set(flags ${numcast_${isa}_flags})
  if(APPLE)
    list(TRANSFORM flags PREPEND "SHELL:-Xarch_x86_64 ")
    list(APPEND flags -Qunused-arguments)
  endif()
  if(NOT CMAKE_SYSTEM_NAME MATCHES "Emscripten|WASI")
    list(APPEND flags -frounding-math) # Kernels run under the rounding mode that their caller set.
  endif()
  list(TRANSFORM flags PREPEND "${numcast_gnu_prefix}")
  target_compile_options(${owner}_${isa} PRIVATE ${flags})
  target_compile_definitions(${owner} PRIVATE NUMCAST_WITH_${ISA})
  target_sources(${owner} PRIVATE $<TARGET_OBJECTS:${owner}_${isa}>)
endfunction()

# numcast_add_kernels([VBMI] sources...). VBMI adds a second AVX-512 build, for a family of kernels
# that sets kUsesVbmi.
function(numcast_add_kernels)
  cmake_parse_arguments(arg "VBMI" "" "" ${ARGN})
  foreach(isa IN LISTS NUMCAST_ISAS)
    if(arg_VBMI OR NOT isa STREQUAL "avx512vbmi")
      target_sources(numcast_${isa} PRIVATE ${arg_UNPARSED_ARGUMENTS})
    endif()
  endforeach()
endfunction()
