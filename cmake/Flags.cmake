# Compiler flags. They are private to numcast's own targets.
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM" AND NOT MSVC)
  set(NUMCAST_GNU_FLAGS ON)
else()
  set(NUMCAST_GNU_FLAGS OFF)
endif()

# clang-cl takes GCC's flags behind this prefix.
set(numcast_gnu_prefix "")
if(MSVC AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(numcast_gnu_prefix /clang:)
endif()

function(numcast_enable_warnings target)
  if((PROJECT_IS_TOP_LEVEL OR NUMCAST_WERROR) AND NUMCAST_GNU_FLAGS)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wconversion;$<$<BOOL:${NUMCAST_WERROR}>:-Werror>>"
      $<$<AND:$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>,$<BOOL:${NUMCAST_WERROR}>>:--Werror=all-warnings>)
  endif()
  if(MSVC)
    # Standard lambdas and name look-up, no code page, and over 65,279 sections in an object.
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:/permissive-;/utf-8;/bigobj>")
    target_compile_definitions(${target} PRIVATE _CRT_SECURE_NO_WARNINGS)
  endif()
endfunction()

# For each target whose objects end up in the library.
function(numcast_configure_library_part target)
  numcast_enable_warnings(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC numcast::core)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(NUMCAST_GNU_FLAGS)
    # The last two undo a parent's fast-math flags, which would change results.
    target_compile_options(${target} PRIVATE -fno-exceptions -ffunction-sections -fdata-sections
      -fno-fast-math -ffp-contract=off)
  elseif(numcast_gnu_prefix)
    target_compile_options(${target} PRIVATE /clang:-fno-fast-math /clang:-ffp-contract=off)
  elseif(MSVC)
    # Tables are worked out at compile time. C4068 is about GCC's pragmas.
    target_compile_options(${target} PRIVATE /fp:precise /constexpr:steps10000000 /wd4068)
  endif()
  if(BUILD_SHARED_LIBS)
    target_compile_definitions(${target} PRIVATE NUMCAST_BUILDING_SHARED)
  endif()
endfunction()

# Parsing the dependencies' headers takes most of the time of most files. The arguments are further
# headers.
function(numcast_precompile_headers target)
  if(NUMCAST_PRECOMPILE_HEADERS)
    set(headers algorithm cmath complex functional optional string vector
      absl/status/statusor.h absl/strings/str_cat.h absl/types/span.h ${ARGN})
    list(TRANSFORM headers REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
    target_precompile_headers(${target} PRIVATE ${headers})
  endif()
endfunction()
