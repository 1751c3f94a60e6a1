# shellcheck shell=bash
# Uses numcast in each way that it is shipped. Source it after platforms.sh.

packages_dir=${platforms_dir:?}/packages
hostile_flags="-ffast-math -march=native -fno-exceptions -fno-rtti"

# consume FOLDER WAY LOCATION [CMAKE_ARGUMENTS...] builds and tests the project in tests/packages.
consume() {
  local dir=$packages_dir/$1
  echo "== $2 ${*:4}"
  cmake -S tests/packages -B "$dir" -G Ninja --log-level=WARNING --no-warn-unused-cli \
    -DWAY="$2" -DLOCATION="$3" -DCMAKE_CXX_FLAGS="-O2 $hostile_flags" "${@:4}"
  build_in "$dir"
  test_in "$dir"
  cmake --install "$dir" --prefix "$dir/installed" >/dev/null
  [[ ! -e $dir/installed ]] || fail "numcast added install rules to its parent"
}

check_vendoring() {
  # A repository of the working tree, so that uncommitted changes are tested too.
  local repository=$packages_dir/numcast.git
  local git=(git --git-dir "$repository" --work-tree . -c user.name=test -c user.email=test@invalid)
  rm -rf "$repository" "$packages_dir/vendored"
  git init --quiet --bare --initial-branch main "$repository"
  "${git[@]}" add CMakeLists.txt LICENSE benchmarks cmake examples include src tests
  "${git[@]}" commit --quiet --no-gpg-sign --message Snapshot

  consume vendored FetchContent "file://$repository" -DNUMCAST_PRECOMPILE_HEADERS=ON
  # The same sources and build folder, so that the library is only linked again.
  consume vendored add_subdirectory "$packages_dir/vendored/_deps/numcast-src" \
    -DBUILD_SHARED_LIBS=ON
  check_exports "$packages_dir/vendored/_deps/numcast-build/src/libnumcast.so"
  consume core add_subdirectory "$PWD" -DCORE_ONLY=ON
}

# Tests need the internal functions of src/platform/isa.h.
check_exports() {
  local symbols strays
  local for_tests='BestIsa|ActiveIsa|SetActiveIsa|BackendName|SetStreamingThreshold'
  local for_dlpack_header='ToDlpackType|ViewOf|MutableViewOf'
  symbols=$(nm --dynamic --defined-only --demangle --format=just-symbols "$1")
  strays=$(grep -vE '^numcast(_|::[A-Z])' <<<"$symbols" | grep -vE \
    "^numcast::internal::($for_tests|$for_dlpack_header)[[(]" || true)
  [[ -z $strays ]] || fail "$1 exports more than the API:"$'\n'"$strays"
}

# check_installed BUILD_DIR installs a finished top-level build, moves the copy, and uses it.
check_installed() {
  local prefix=$packages_dir/moved
  rm -rf "$prefix" "$packages_dir"/{installed,found,found-core}
  cmake --install "$1" --prefix "$packages_dir/installed" >/dev/null
  mv "$packages_dir/installed" "$prefix"
  consume found find_package "$prefix"
  consume found-core find_package "$prefix" -DCORE_ONLY=ON

  echo "== pkg-config"
  local flags growth program=$packages_dir/only_cast
  read -ra flags < <(pkg-config --cflags --libs "$(find "$prefix" -name numcast.pc)")
  c++ -std=c++17 -O2 -s tests/packages/only_cast.cc -o "$program.empty" "${flags[@]}"
  c++ -std=c++17 -O2 -s tests/packages/only_cast.cc -o "$program" -DCALL_CAST "${flags[@]}"
  LD_LIBRARY_PATH=$prefix/lib "$program"
  growth=$(($(stat -c %s "$program") - $(stat -c %s "$program.empty")))
  echo "Calling Cast adds $growth bytes."
  ((growth < 1000000)) || fail "that is 1 MB or more"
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
