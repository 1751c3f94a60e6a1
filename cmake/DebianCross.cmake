# A toolchain file for Debian's cross compilers. The tests run under qemu.
#
#   cmake --toolchain cmake/DebianCross.cmake -DNUMCAST_ARCH=s390x -DNUMCAST_TARGET_ROOT=DIR
#
# DIR holds the unpacked libraries of that processor; scripts/lib/platforms.sh fills it.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES NUMCAST_ARCH NUMCAST_TARGET_ROOT)
set(triple ${NUMCAST_ARCH}-linux-gnu)
set(target_libraries ${NUMCAST_TARGET_ROOT}/usr/lib/${triple})

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${NUMCAST_ARCH})
set(CMAKE_C_COMPILER ${triple}-gcc)
set(CMAKE_CXX_COMPILER ${triple}-g++)
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${target_libraries})
set(CMAKE_CROSSCOMPILING_EMULATOR
  qemu-${NUMCAST_ARCH} -L /usr/${triple} -E LD_LIBRARY_PATH=${target_libraries})

set(CMAKE_FIND_ROOT_PATH ${NUMCAST_TARGET_ROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
