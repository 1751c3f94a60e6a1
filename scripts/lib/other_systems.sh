# shellcheck shell=bash
# Builds for Windows, macOS, musl and WebAssembly. Source it after packages.sh.

# The header-only dependencies suit any system, but the rest of /usr/include does not. This sets
# source_options, which give those and the sources of the others to a top-level build.
prepare_sources() {
  install_packages googletest libcli11-dev libdlpack-dev nlohmann-json3-dev
  unpack_source abseil
  local root=${sources_dir:?}/headers
  mkdir -p "$root"/{include,share/cmake}
  cp -ru /usr/include/{CLI,dlpack,nlohmann} "$root/include"
  cp -ru /usr/share/cmake/{CLI11,nlohmann_json} "$root/share/cmake"
  source_options=(-DFETCHCONTENT_SOURCE_DIR_ABSL="$sources_dir/abseil"
    -DFETCHCONTENT_SOURCE_DIR_GTEST=/usr/src/googletest -DNUMCAST_DLPACK_INCLUDE_DIR="$root/include"
    -DCLI11_DIR="$root/share/cmake/CLI11" -Dnlohmann_json_DIR="$root/share/cmake/nlohmann_json"
    -DCMAKE_DISABLE_FIND_PACKAGE_{absl,GTest}"=ON" -DNUMCAST_NPZ=OFF --no-warn-unused-cli)
}

# run_program_tests COMMAND [FILTER] runs the native tests of the program on another build of it,
# which has NUMCAST_NPZ off.
run_program_tests() {
  require_native_build
  NUMCAST_TEST_COMMAND=$1 "${build_dir:?}/tests/cli/cli_test" --gtest_brief=1 \
    --gtest_filter="-*Archive*:${2:-}"
}

# Sets wasm_options, for tests/packages. numcast fetches Abseil, and this compiler's default is C++14.
prepare_wasm() {
  install_packages emscripten
  unpack_source abseil
  export NODE_PATH=/usr/share/nodejs
  # shellcheck disable=SC2034 # The callers use it.
  wasm_options=(--toolchain /usr/share/emscripten/cmake/Modules/Platform/Emscripten.cmake
    -DCMAKE_CXX_FLAGS="-O2 -msimd128 --system-header-prefix=absl/"
    -DCMAKE_EXE_LINKER_FLAGS=-sALLOW_MEMORY_GROWTH
    -DCMAKE_CROSSCOMPILING_EMULATOR='node;--no-experimental-fetch'
    -DFETCHCONTENT_SOURCE_DIR_ABSL="$sources_dir/abseil")
}

# Wine's server stays until this script ends, which makes each program start sooner.
start_wine() {
  install_packages g++-mingw-w64-x86-64-posix wine wine64
  export WINEPREFIX=${platforms_dir:?}/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  mkdir -p "$WINEPREFIX"
  wineserver --persistent || true # One may be running.
  trap 'wineserver --kill' EXIT
  wine wineboot --init &>/dev/null
}

# The library as a DLL, the C API as another, and the program, all with their tests.
check_windows() {
  local dir=$platforms_dir/windows runtime
  start_wine
  prepare_sources
  runtime=$(dirname "$(x86_64-w64-mingw32-g++-posix -print-libgcc-file-name)")
  local -x WINEPATH="$dir/src;$dir/src/checkpoint;$dir/bin;$runtime;/usr/x86_64-w64-mingw32/lib"
  local -x NUMCAST_TEST_THINNING=${NUMCAST_TEST_THINNING:-32}
  NUMCAST_TEST_BACKENDS=scalar,portable,avx2 build_and_test "$dir" --toolchain "$PWD/cmake/MinGW.cmake" \
    "${source_options[@]}" -DBUILD_SHARED_LIBS=ON -DNUMCAST_BUILD_C_LIBRARY=ON \
    -DNUMCAST_BEST_BACKEND=avx2 -DNUMCAST_PRECOMPILE_HEADERS=ON -DNUMCAST_TEST_OPTIMIZATION=-Og
  x86_64-w64-mingw32-gcc-posix -I include tests/packages/only_c.c "$dir/libnumcast_c.dll.a" \
    -o "$dir/only_c.exe"
  wine "$dir/only_c.exe"
  run_program_tests "timeout 40 wine $dir/bin/numcast.exe" "$(grep -v '^#' tests/cli/posix_only.txt | paste -sd :)"
}

# Sets ZIG to the compiler of that name, which brings the headers and libraries of musl and macOS.
install_zig() {
  local PATH=$PATH
  venv_dir=$platforms_dir/zig install_python_packages ziglang==0.14.1
  ZIG=$(echo "$platforms_dir"/zig/lib/*/site-packages/ziglang/zig)
  export ZIG ZIG_GLOBAL_CACHE_DIR=$platforms_dir/zig/cache ZIG_LOCAL_CACHE_DIR=$platforms_dir/zig/cache
}

# Compiles the kernels and the look at the CPU, with the flags that CMake gives clang-cl.
check_clang_cl() {
  local dir=$platforms_dir/clang-cl
  install_packages clang-19 clang-tools-19 lld-19 llvm-19
  install_zig
  prepare_sources
  configure_in "$dir" -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_CXX_COMPILER=clang-cl-19 \
    -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY -DCMAKE_{AR=/usr/bin/llvm-lib,MT=/usr/bin/llvm-mt}-19 \
    -DCMAKE_RC_COMPILER=llvm-rc-19 -DBUILD_TESTING=OFF -DNUMCAST_BUILD_CLI=OFF \
    -DNUMCAST_PRECOMPILE_HEADERS=OFF "${source_options[@]}" -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_CXX_FLAGS="-w /I${ZIG%/*}/lib/libcxx/include /imsvc${ZIG%/*}/lib/libc/include/any-windows-any \
      /FI$PWD/tests/platforms/clang_cl_prelude.h"
  build_in "$dir" numcast_{portable,avx2,avx512,avx512vbmi} "$PWD/src/platform/cpu.cc^"
}

check_musl() {
  local dir=$platforms_dir/musl
  install_zig
  prepare_sources
  local options=(-DCMAKE_CXX_COMPILER="$PWD/scripts/lib/zig-c++" -DCMAKE_SYSTEM_NAME=Linux
    -DCMAKE_SYSTEM_PROCESSOR=x86_64 -DCMAKE_CXX_FLAGS_RELEASE='-O2 -DNDEBUG' -DNUMCAST_PRECOMPILE_HEADERS=OFF)
  # Debian's Abseil is older than this Clang and this musl.
  options+=(-DCMAKE_CXX_FLAGS='--system-header-prefix=absl/ -D_LARGEFILE64_SOURCE')
  # Threads get musl's usual stack, and not Zig's 16 MB.
  options+=('-DCMAKE_EXE_LINKER_FLAGS=-Wl,-z,stack-size=131072')
  configure_in "$dir" "${source_options[@]}" "${options[@]}"
  build_in "$dir" numcast_cli digest
  "$dir/tests/platforms/digest" | tail -n 1 | grep 'holds on scalar,portable'
  run_program_tests "$dir/bin/numcast"
}

# One universal build. Nothing here can run it.
check_macos() {
  local dir=$platforms_dir/macos cpu symbols
  install_packages clang-19 llvm-19
  install_zig
  prepare_sources
  local -x LIPO_DIR=$dir/tools
  mkdir -p "$LIPO_DIR"
  ln -sf /usr/bin/llvm-lipo-19 "$LIPO_DIR/lipo"
  configure_in "$dir" "${source_options[@]}" -DCMAKE_SYSTEM_NAME=Darwin -DBUILD_TESTING=OFF \
    -DCMAKE_OSX_ARCHITECTURES='x86_64;arm64' -DCMAKE_CXX_COMPILER="$PWD/scripts/lib/universal-c++" \
    -DCMAKE_CXX_CREATE_STATIC_LIBRARY='llvm-libtool-darwin-19 -static -no_warning_for_no_symbols -o <TARGET> <OBJECTS>' \
    -DCMAKE_INSTALL_NAME_TOOL=/usr/bin/llvm-install-name-tool-19 -DCoreFoundation= \
    -DCMAKE_OSX_SYSROOT="$LIPO_DIR" -DCMAKE_CXX_FLAGS=--system-header-prefix=absl/ \
    -DCMAKE_CXX_FLAGS_RELEASE='-O1 -DNDEBUG' -DNUMCAST_PRECOMPILE_HEADERS=OFF
  build_in "$dir" numcast_cli
  # The builds of one family of kernels: portable alone, or with avx2 and avx512.
  for cpu in arm64=1 x86_64=3; do
    symbols=$(llvm-nm-19 --arch="${cpu%=*}" --demangle "$dir/bin/numcast")
    (($(grep -c 'FloatKernels::For<.*>()$' <<<"$symbols") == ${cpu#*=})) ||
      fail "the slice for ${cpu%=*} has the wrong kernels"
  done
}
