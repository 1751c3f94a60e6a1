# shellcheck shell=bash
# Builds and runs the tests for other processors. Source it after common.sh.

platforms_dir=${build_dir:?}/platforms
# shellcheck source=scripts/lib/debian.sh
source scripts/lib/debian.sh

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

# prepare_cross ARCH [DEBIAN_ARCH] sets cross_options. With the second argument it also unpacks
# that processor's libraries.
prepare_cross() {
  local root=$platforms_dir/$1-root
  install_packages qemu-user
  (($# == 1)) || unpack_target_libraries "$2" "$root"
  cross_options=(--toolchain "$PWD/cmake/DebianCross.cmake" -DNUMCAST_ARCH="$1"
    -DNUMCAST_TARGET_ROOT="$root")
}

# test_cross FOLDER aarch64|s390x [CMAKE_ARGUMENTS...] runs the whole suite.
test_cross() {
  prepare_cross "$2" "${2/aarch64/arm64}"
  NUMCAST_TEST_BACKENDS=scalar,portable build_and_test "$platforms_dir/$1" \
    "${cross_options[@]}" -DNUMCAST_NPZ=OFF "${@:3}"
}

# run_digest_on QEMU_CPU BACKENDS [FAMILY...] runs the digest in $build_dir on an emulated x86-64.
run_digest_on() {
  require_native_build
  install_packages qemu-user
  NUMCAST_TEST_BACKENDS=$2 qemu-x86_64 -cpu "$1" "$build_dir/tests/platforms/digest" "${@:3}"
}
