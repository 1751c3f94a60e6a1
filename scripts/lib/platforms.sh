# shellcheck shell=bash
# Builds and runs the tests for other processors. Source it after common.sh.

platforms_dir=${build_dir:?}/platforms

# unpack_target_libraries DEBIAN_ARCH DIR. A private apt state leaves the host's packages alone.
unpack_target_libraries() {
  local state=$2.apt deb
  [[ -d $2 ]] && return
  rm -rf "$state"
  mkdir -p "$state"/{lists/partial,root}
  touch "$state/status"
  local apt=(apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1"
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none -o "Dir::Cache=$state"
    -o "Dir::State::Lists=$state/lists" -o "Dir::State::Status=$state/status")
  "${apt[@]}" update
  (cd "$state" && "${apt[@]}" download libabsl-dev '?name(^libabsl[0-9]+$)' libgtest-dev \
    libgmock-dev libmpfr-dev libmpfr6 libgmp-dev libgmp10 libcli11-dev nlohmann-json3-dev)
  for deb in "$state"/*.deb; do dpkg -x "$deb" "$state/root"; done
  # mpfr.h looks for it here.
  mv "$state"/root/usr/include/*-linux-gnu/gmp.h "$state/root/usr/include"
  mv "$state/root" "$2"
  rm -rf "$state"
}

require_native_build() {
  [[ -x $build_dir/tests/platforms/digest ]] || fail "no tests in $build_dir; run scripts/test first"
}

# configure_in FOLDER [CMAKE_ARGUMENTS...]
configure_in() {
  cmake -S . -B "$1" -G Ninja --log-level=NOTICE -DNUMCAST_WERROR=ON "${@:2}"
}

# build_in FOLDER [TARGETS...]
build_in() { ninja -C "$1" -j "${jobs:?}" -k 0 --quiet "${@:2}"; }

# test_in FOLDER [CTEST_ARGUMENTS...]
test_in() {
  ctest --test-dir "$1" --parallel "$jobs" --output-on-failure --no-tests=error "${@:2}"
}

# build_and_test FOLDER [CMAKE_ARGUMENTS...]
build_and_test() {
  configure_in "$@"
  build_in "$1"
  test_in "$1"
}

# test_cross FOLDER aarch64|s390x [CMAKE_ARGUMENTS...]
test_cross() {
  echo "== $2 ${*:3}"
  local root=$platforms_dir/$2-root
  install_packages "g++-$2-linux-gnu" qemu-user
  unpack_target_libraries "${2/aarch64/arm64}" "$root"
  NUMCAST_TEST_BACKENDS=scalar,portable build_and_test "$platforms_dir/$1" \
    --toolchain cmake/DebianCross.cmake -DNUMCAST_ARCH="$2" -DNUMCAST_TARGET_ROOT="$root" "${@:3}"
}

# test_x86_with sse2|avx2 runs the test programs in $build_dir on a CPU that has no more.
test_x86_with() {
  echo "== $1"
  require_native_build
  install_packages qemu-user
  local -x NUMCAST_TEST_BACKENDS=scalar,portable QEMU_CPU=qemu64,-sse3
  if [[ $1 == avx2 ]]; then
    # Haswell, less the system features that qemu warns about.
    NUMCAST_TEST_BACKENDS+=,avx2 QEMU_CPU=Haswell-noTSX,-pcid,-x2apic,-tsc-deadline,-invpcid
  fi
  # The three that are left out spend their time in other programs, which qemu does not follow.
  find "$build_dir/tests" -type f -name '*_test' ! -regex '.*/\(cli\|cuda\|opencl\)_test' -print0 |
    xargs -0 -I '{}' -P "$jobs" qemu-x86_64 '{}' --gtest_brief=1
  qemu-x86_64 "$build_dir/tests/platforms/digest"
}
