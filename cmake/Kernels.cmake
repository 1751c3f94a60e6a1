# Kernel sources are compiled once per instruction set, each time into its own object library.
include(CheckCXXSourceCompiles)

set(CMAKE_REQUIRED_QUIET ON)
check_cxx_source_compiles("
  typedef int V __attribute__((vector_size(16)));
  int main() { V v{}; return __builtin_shufflevector(v, v, 0, 2, 4, 6)[0]; }"
  NUMCAST_HAVE_VECTORS)
check_cxx_source_compiles("
  #if !defined(__x86_64__)
  #error
  #endif
  int main() {}" NUMCAST_HAVE_X86_64)

set(NUMCAST_ISAS)
if(NUMCAST_HAVE_VECTORS AND NUMCAST_GNU_FLAGS)
  list(APPEND NUMCAST_ISAS portable)
  if(NUMCAST_HAVE_X86_64)
    list(APPEND NUMCAST_ISAS avx2 avx512 avx512vbmi)
  endif()
endif()

set(NUMCAST_BEST_BACKEND avx512 CACHE STRING "Build no back end above this one")
set(numcast_isas_above_scalar portable avx2 avx512 avx512vbmi)
set(numcast_isas_above_portable avx2 avx512 avx512vbmi)
set(numcast_isas_above_avx2 avx512 avx512vbmi)
set(numcast_isas_above_avx512 "")
if(NOT DEFINED numcast_isas_above_${NUMCAST_BEST_BACKEND})
  message(FATAL_ERROR
    "NUMCAST_BEST_BACKEND is '${NUMCAST_BEST_BACKEND}'; use scalar, portable, avx2 or avx512")
endif()
list(REMOVE_ITEM NUMCAST_ISAS ${numcast_isas_above_${NUMCAST_BEST_BACKEND}})

# src/platform/isa.cc checks the CPU for the same features.
set(numcast_avx2_flags -mavx2 -mfma -mf16c -mpopcnt)
set(numcast_avx512_flags ${numcast_avx2_flags}
  -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl)
set(numcast_avx512vbmi_flags ${numcast_avx512_flags}
  -mavx512vbmi -mavx512bitalg -mavx512vpopcntdq)

# Makes the object library OWNER_ISA, whose objects go into OWNER.
function(numcast_add_isa_objects owner isa)
  string(TOUPPER ${isa} ISA)
  add_library(${owner}_${isa} OBJECT)
  numcast_configure_library_part(${owner}_${isa})
  target_compile_definitions(${owner}_${isa} PRIVATE NUMCAST_SIMD_${ISA})
  # Kernels run under the rounding mode that their caller set.
  target_compile_options(${owner}_${isa} PRIVATE ${numcast_${isa}_flags} -frounding-math)
  target_compile_definitions(${owner} PRIVATE NUMCAST_BUILT_${ISA})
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
