# libzip, for .npz files. This defines numcast_libzip, for code that calls it, and two lists for a
# library that holds such code: libzip_objects to go inside, and libzip_libraries to link. A fetched
# libzip or zlib is in the first list, so that nothing of it needs to be installed.
add_library(numcast_libzip INTERFACE)

if(TARGET libzip::zip)
  set(libzip_libraries libzip::zip)
  target_link_libraries(numcast_libzip INTERFACE libzip::zip)
  return()
endif()

# Some systems' CMake packages of libzip need its programs too, so this looks for the files.
numcast_wheel_fetches(must_fetch libzip nih-at/libzip)
if(NOT must_fetch AND NOT CMAKE_DISABLE_FIND_PACKAGE_libzip)
  find_library(NUMCAST_LIBZIP zip)
  find_path(NUMCAST_LIBZIP_HEADERS zip.h)
  if(NUMCAST_LIBZIP AND NUMCAST_LIBZIP_HEADERS)
    set(libzip_libraries ${NUMCAST_LIBZIP})
    target_link_libraries(numcast_libzip INTERFACE ${NUMCAST_LIBZIP})
    target_include_directories(numcast_libzip SYSTEM INTERFACE ${NUMCAST_LIBZIP_HEADERS})
    return()
  endif()
endif()

enable_language(C)
numcast_wheel_fetches(must_fetch zlib madler/zlib)
if(NOT must_fetch)
  find_package(ZLIB QUIET)
endif()
set(settings LIBZIP_DO_INSTALL=OFF CMAKE_C_VISIBILITY_PRESET=hidden)
if(TARGET ZLIB::ZLIB)
  set(libzip_libraries $<BUILD_INTERFACE:ZLIB::ZLIB> "$<INSTALL_INTERFACE:${ZLIB_LIBRARIES}>")
else()
  # zlib's own CMakeLists.txt renames a source file, and adds programs and a test to the project.
  # Naming a folder without one skips it.
  message(STATUS "numcast: fetching zlib v1.3.1")
  FetchContent_Declare(zlib
    GIT_REPOSITORY https://github.com/madler/zlib.git GIT_TAG v1.3.1 GIT_SHALLOW ON
    SOURCE_SUBDIR doc)
  FetchContent_MakeAvailable(zlib)
  set(sources adler32.c compress.c crc32.c deflate.c inffast.c inflate.c inftrees.c trees.c zutil.c)
  list(TRANSFORM sources PREPEND ${zlib_SOURCE_DIR}/)
  add_library(numcast_zlib STATIC ${sources})
  set_target_properties(numcast_zlib PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  set(libzip_objects $<TARGET_OBJECTS:numcast_zlib>)

  # libzip's find_package(ZLIB) takes this target and these variables.
  add_library(ZLIB::ZLIB INTERFACE IMPORTED)
  target_include_directories(ZLIB::ZLIB INTERFACE ${zlib_SOURCE_DIR})
  target_link_libraries(ZLIB::ZLIB INTERFACE numcast_zlib)
  list(APPEND settings ZLIB_LIBRARY=numcast_zlib ZLIB_INCLUDE_DIR=${zlib_SOURCE_DIR}
    CMAKE_DISABLE_FIND_PACKAGE_ZLIB=OFF)
endif()

# NumPy stores or deflates its members, and encrypts none.
foreach(feature BZIP2 COMMONCRYPTO GNUTLS LZMA MBEDTLS OPENSSL WINDOWS_CRYPTO ZSTD)
  list(APPEND settings ENABLE_${feature}=OFF)
endforeach()
foreach(part DOC EXAMPLES OSSFUZZ REGRESS SHARED_LIBS TOOLS)
  list(APPEND settings BUILD_${part}=OFF)
endforeach()
numcast_fetch(libzip nih-at/libzip v1.11.3 ${settings})
target_link_libraries(numcast_libzip INTERFACE libzip::zip)
list(APPEND libzip_objects $<TARGET_OBJECTS:zip>)
