# numcast::c: the C API as one shared library, which neither exports nor loads any of Abseil.
add_library(numcast_c SHARED $<TARGET_OBJECTS:numcast>)
add_library(numcast::c ALIAS numcast_c)
foreach(isa IN LISTS NUMCAST_ISAS)
  target_sources(numcast_c PRIVATE $<TARGET_OBJECTS:numcast_${isa}>)
endforeach()
target_include_directories(numcast_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(numcast_c PROPERTIES LINKER_LANGUAGE CXX EXPORT_NAME c
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

if(WIN32)
  file(READ ${PROJECT_SOURCE_DIR}/include/numcast/c_api.h header)
  string(REGEX MATCHALL "\nNUMCAST_EXPORT[^(]+" functions "${header}")
  list(TRANSFORM functions REPLACE ".*[ \n]([a-z0-9_]+)$" "\\1")
  list(JOIN functions "\n" functions)
  file(CONFIGURE OUTPUT numcast_c.def CONTENT "EXPORTS\n${functions}\n")
  target_sources(numcast_c PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/numcast_c.def)
elseif(APPLE)
  target_link_options(numcast_c PRIVATE LINKER:-dead_strip LINKER:-exported_symbol,_numcast_*)
else()
  target_link_options(numcast_c PRIVATE LINKER:--gc-sections LINKER:--no-undefined
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/c_exports.map)
endif()

target_link_libraries(numcast_c PRIVATE
  absl::inlined_vector absl::span absl::status absl::statusor absl::strings)

# numcast fetches a static Abseil for this, but the parent may have one of its own.
function(numcast_check_abseil_is_static)
  if(TARGET absl::status)
    get_target_property(type absl::status TYPE)
    if(NOT type STREQUAL "STATIC_LIBRARY")
      message(FATAL_ERROR "NUMCAST_BUILD_C_LIBRARY needs a static, position-independent Abseil, "
        "and this project's is shared. If it has none, numcast fetches one.")
    endif()
  endif()
endfunction()
cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL numcast_check_abseil_is_static)
