# A program must have one Abseil, and a parent project may add its own after numcast. So numcast's
# targets only name Abseil's, and it looks for a copy once the whole project has been read. This
# file is also installed, for find_package(numcast).

# Calls `provider` at that time, with this folder as its argument, unless the parent has an Abseil.
function(numcast_provide_abseil_last provider)
  if(NOT TARGET absl::statusor)
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]]
      CALL numcast_provide_abseil ${provider} [[${CMAKE_CURRENT_BINARY_DIR}]])")
  endif()
endfunction()

function(numcast_provide_abseil provider folder)
  if(NOT TARGET absl::statusor)
    numcast_use_settings_of("${folder}")
    cmake_language(CALL ${provider} "${folder}")
  endif()
  # An imported target is visible only to the folders that were added after it.
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "^absl::")
  set_property(TARGET ${targets} PROPERTY IMPORTED_GLOBAL ON)
endfunction()

# The parent may have said where Abseil is, or how to build it, only in the folder that has numcast.
function(numcast_use_settings_of folder)
  foreach(name absl_DIR absl_ROOT CMAKE_CXX_STANDARD CMAKE_DISABLE_FIND_PACKAGE_absl
               CMAKE_PREFIX_PATH FETCHCONTENT_SOURCE_DIR_ABSL NUMCAST_BUILD_C_LIBRARY
               NUMCAST_INSTALL)
    get_directory_property(value DIRECTORY ${folder} DEFINITION ${name})
    if(NOT value STREQUAL "")
      set(${name} "${value}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

function(numcast_find_abseil)
  find_package(absl CONFIG REQUIRED)
endfunction()
