# A toolchain file for Debian's cross compilers. The tests run under qemu.
#
#   cmake --toolchain cmake/DebianCross.cmake -DNUMCAST_ARCH=s390x -DNUMCAST_TARGET_ROOT=DIR
#
# NUMCAST_ARCH is aarch64, armv7, i686, riscv64 or s390x. DIR holds the unpacked libraries of that
# processor; scripts/lib/debian.sh fills it. The compiler is GCC unless CMAKE_CXX_COMPILER is set.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES NUMCAST_ARCH NUMCAST_TARGET_ROOT)
set(triple ${NUMCAST_ARCH}-linux-gnu)
set(CMAKE_LIBRARY_ARCHITECTURE ${triple})
set(qemu qemu-${NUMCAST_ARCH})
if(NUMCAST_ARCH STREQUAL "armv7")
  set(triple arm-linux-gnueabihf)
  set(CMAKE_LIBRARY_ARCHITECTURE ${triple})
  set(qemu qemu-arm)
elseif(NUMCAST_ARCH STREQUAL "i686")
  set(CMAKE_LIBRARY_ARCHITECTURE i386-linux-gnu)
  set(qemu qemu-i386)
endif()
set(target_libraries ${NUMCAST_TARGET_ROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${NUMCAST_ARCH})
set(CMAKE_C_COMPILER ${triple}-gcc CACHE STRING "C compiler")
set(CMAKE_CXX_COMPILER ${triple}-g++ CACHE STRING "C++ compiler")
set(CMAKE_CXX_COMPILER_TARGET ${triple})
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${target_libraries})
set(CMAKE_CROSSCOMPILING_EMULATOR
  ${qemu} -L /usr/${triple} -E LD_LIBRARY_PATH=${target_libraries}:/usr/${triple}/lib)

set(CMAKE_FIND_ROOT_PATH ${NUMCAST_TARGET_ROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
