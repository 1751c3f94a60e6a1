# shellcheck shell=bash
# Uses numcast in each way that it is shipped. Source it after platforms.sh.

packages_dir=${platforms_dir:?}/packages
hostile_flags="-O2 -ffast-math -march=native -fno-exceptions -fno-rtti"

# configure_consumer FOLDER WAY LOCATION [CMAKE_ARGUMENTS...] is for the project in tests/packages.
configure_consumer() {
  cmake -S tests/packages -B "$packages_dir/$1" -G Ninja --log-level=ERROR --no-warn-unused-cli \
    -DWAY="$2" -DLOCATION="$3" -DCMAKE_CXX_FLAGS="$hostile_flags" -DBACKENDS='scalar,portable.*' \
    -DNUMCAST_WERROR=ON -DNUMCAST_PRECOMPILE_HEADERS=ON "${@:4}"
}

# The same arguments. It also builds and tests the project.
consume() {
  local dir=$packages_dir/$1
  echo "== $1: $2"
  configure_consumer "$@"
  build_in "$dir"
  test_in "$dir"
  cmake --install "$dir" --prefix "$dir/installed" >/dev/null
  [[ ! -e $dir/installed ]] || fail "numcast added install rules to its parent"
}

# check_digest FOLDER BACKENDS [CMAKE_ARGUMENTS...] builds only the library and the digest.
check_digest() {
  consume "$1" add_subdirectory "$PWD" -DBACKENDS="$2" -DCMAKE_CXX_FLAGS=-O1 "${@:3}"
}

# snapshot_in FOLDER makes a repository of the working tree, so that uncommitted changes are tested too.
snapshot_in() {
  local git=(git --git-dir "$1" --work-tree . -c user.name=test -c user.email=test@invalid)
  rm -rf "$1"
  git init --quiet --bare --initial-branch main "$1"
  "${git[@]}" add CMakeLists.txt LICENSE README.md pyproject.toml benchmarks cmake examples include \
    licenses python src tests
  "${git[@]}" commit --quiet --no-gpg-sign --message Snapshot
}

# check_vendoring COMPILER. The parent has an Abseil of its own, which is not the installed one.
check_vendoring() {
  local repository=$packages_dir/numcast.git dir=$packages_dir/vendored
  snapshot_in "$repository"
  rm -rf "$dir"
  unpack_source abseil
  consume vendored FetchContent "file://$repository" -DCMAKE_CXX_COMPILER="$1" -DABSEIL=after \
    -DABSEIL_SOURCE="${sources_dir:?}/abseil"
  # The same sources and build folder, so that the library is only linked again.
  consume vendored add_subdirectory "$dir/_deps/numcast-src" -DABSEIL=before -DBUILD_SHARED_LIBS=ON
  check_exports "$dir/_deps/numcast-build/src/libnumcast.so"
}

# Fetches from local sources under CMake 4, for a parent and at top level.
check_fetching() {
  local dir=$packages_dir/fetched PATH=$PATH name options=()
  venv_dir=$packages_dir/cmake4 install_python_packages 'cmake>=4,<5'
  install_packages googletest libdlpack-dev libzip-dev
  unpack_source abseil
  # Debian's header, under a CMakeLists.txt as old as DLPack's own.
  mkdir -p "$sources_dir/dlpack/include"
  cp -r /usr/include/dlpack "$sources_dir/dlpack/include"
  echo 'cmake_minimum_required(VERSION 3.2)' >"$sources_dir/dlpack/CMakeLists.txt"
  for name in absl GTest dlpack; do options+=("-DCMAKE_DISABLE_FIND_PACKAGE_$name=ON"); done
  options+=(-DFETCHCONTENT_SOURCE_DIR_ABSL="$sources_dir/abseil"
    -DFETCHCONTENT_SOURCE_DIR_DLPACK="$sources_dir/dlpack" -DNUMCAST_DLPACK_INCLUDE_DIR=OFF
    -DFETCHCONTENT_SOURCE_DIR_GTEST=/usr/src/googletest)
  configure_consumer fetched-by-parent add_subdirectory "$PWD" "${options[@]}"
  configure_in "$dir" --no-warn-unused-cli -Wno-deprecated -DCMAKE_BUILD_TYPE=None "${options[@]}"
  # This one file includes all three.
  build_in "$dir" "$PWD/tests/interop/dlpack_test.cc^"
}

check_exports() {
  local symbols strays
  local for_dlpack_header='ToDlpackType|ViewOf|MutableViewOf'
  symbols=$(nm --dynamic --defined-only --demangle --format=just-symbols "$1")
  strays=$(grep -vE '^numcast(_|::[A-Z])' <<<"$symbols" | grep -vE \
    "^numcast::internal::($for_dlpack_header)[[(]" || true)
  [[ -z $strays ]] || fail "$1 exports more than the API:"$'\n'"$strays"
}

# check_c_program PREFIX links a C program as users do, with a C compiler and pkg-config.
check_c_program() {
  echo "== C with pkg-config, against $1"
  local flags program=$packages_dir/only_c
  read -ra flags < <(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags --libs numcast)
  gcc -Werror tests/packages/only_c.c -o "$program" "${flags[@]}"
  LD_LIBRARY_PATH=$1/lib "$program"
}

# The least shared library that has the C API.
check_shared_install() {
  local dir=$packages_dir/shared
  configure_in "$dir" -DBUILD_SHARED_LIBS=ON -DBUILD_TESTING=OFF -DNUMCAST_BUILD_CLI=OFF \
    -DNUMCAST_MODULES=c_api -DNUMCAST_BEST_BACKEND=scalar -DCMAKE_BUILD_TYPE=None
  build_in "$dir"
  cmake --install "$dir" --prefix "$dir/installed" >/dev/null
  check_c_program "$dir/installed"
}

# check_installed BUILD_DIR installs a finished top-level build, moves the copy, and uses it.
check_installed() {
  local prefix=$packages_dir/moved
  rm -rf "$prefix" "$packages_dir"/{installed,found,found-core,found-first}
  cmake --install "$1" --prefix "$packages_dir/installed" >/dev/null
  mv "$packages_dir/installed" "$prefix"
  consume found find_package "$prefix"
  consume found-core find_package "$prefix" -DCORE_ONLY=ON
  unpack_source abseil
  configure_consumer found-first find_package "$prefix" -DABSEIL=after \
    -DABSEIL_SOURCE="$sources_dir/abseil"

  check_c_program "$prefix"

  echo "== pkg-config"
  local flags growth symbols program=$packages_dir/only_cast
  read -ra flags < <(pkg-config --cflags --libs "$(find "$prefix" -name numcast.pc)")
  c++ -std=c++17 -O2 -s tests/packages/only_cast.cc -o "$program.empty" "${flags[@]}"
  c++ -std=c++17 -O2 -s tests/packages/only_cast.cc -o "$program" -DCALL_CAST "${flags[@]}"
  LD_LIBRARY_PATH=$prefix/lib "$program"
  growth=$(($(stat -c %s "$program") - $(stat -c %s "$program.empty")))
  echo "Calling Cast adds $growth bytes."
  ((growth < 600000)) || fail "that is 600 kB or more"
  c++ -std=c++17 -O2 tests/packages/only_cast.cc -o "$program" -DCALL_CAST "${flags[@]}"
  symbols=$(nm --demangle "$program")
  grep -q 'numcast::Cast' <<<"$symbols" || fail "nm shows no Cast"
  if grep -iE 'quantiz|ggml|(Scale|Encode|Decode)Kernels' <<<"$symbols"; then
    fail "Cast alone links the quantizers"
  fi

  echo "== another Abseil"
  if c++ -std=c++17 tests/packages/only_cast.cc -o "$program" -DCALL_CAST \
    -I "$sources_dir/abseil" "${flags[@]}" 2>"$program.log"; then
    fail "numcast links with an Abseil that it was not built with"
  fi
  grep -m 1 'undefined reference to .numcast::Cast\[abi:absl_' "$program.log"
}

# A parent installs numcast with its own static library. The C library in it has Abseil inside.
check_parents_package() {
  local dir=$packages_dir/exporter prefix=$packages_dir/exported only_c
  unpack_source abseil
  rm -rf "$prefix" "$packages_dir"/importer-*
  cmake -S tests/packages/exporter -B "$dir" -G Ninja --log-level=ERROR -DLOCATION="$PWD" \
    -DFETCHCONTENT_SOURCE_DIR_ABSL="$sources_dir/abseil" -DNUMCAST_WERROR=ON
  build_in "$dir"
  cmake --install "$dir" --prefix "$prefix" >/dev/null
  for only_c in OFF ON; do
    cmake -S tests/packages/importer -B "$packages_dir/importer-$only_c" -G Ninja --log-level=ERROR \
      -DCMAKE_PREFIX_PATH="$prefix" -DONLY_C=$only_c
    build_in "$packages_dir/importer-$only_c"
    test_in "$packages_dir/importer-$only_c"
  done
  check_c_program "$prefix"
  local symbols needed
  symbols=$(nm --dynamic --defined-only --format=just-symbols "$prefix/lib/libnumcast_c.so")
  needed=$(ldd "$packages_dir/importer-ON/program")
  if grep -v '^numcast_' <<<"$symbols" || grep absl <<<"$needed"; then
    fail "numcast::c shows more than the C API"
  fi
  if grep quantize <<<"$symbols"; then fail "NUMCAST_MODULES did not leave out the quantizers"; fi
}

# check_archive BUILD_DIR runs the program from CPack's archive, outside the checkout.
check_archive() {
  echo "== CPack"
  local outside
  outside=$(mktemp -d)
  cpack --config "$1/CPackConfig.cmake" -B "$outside" >/dev/null
  (cd "$outside" && tar -xf numcast-*.tar.gz --strip-components 1 &&
    bin/numcast explain 0.1 --to f8e4m3fn >explained && grep -qF 0.1015625 explained) ||
    fail "the program in $outside does not work"
  rm -rf "$outside"
}
