# shellcheck shell=bash
# Builds with Debian's Bazel, which needs no network. Source it after packages.sh.

# Reads compiler commands, and prints the file of src/ and the flags that shape its code, for each.
compilations() {
  local line file
  while read -r line; do
    file=$(grep -oE ' -c [^ ]*src/[a-z0-9_/]+\.cc' <<<"$line" | sed 's,.*src/,,') || continue
    echo "$file $(grep -oE -- ' (-DNUMCAST_[A-Z0-9_]+|-m[a-z0-9]+|-f[a-z-]*(math|contract=off|hidden|sections))' \
      <<<"$line" | grep -vx ' -mtune' | sort -u | paste -sd '')"
  done | sed -E '/^c_api/s/ -DNUMCAST_WITH_[A-Z0-9]+//g' | sort
}

# A workspace that depends on numcast gives the digest, and runs a C program.
check_bazel() {
  install_packages bazel-bootstrap bazel-platforms bazel-rules-cc bazel-rules-java bazel-skylib
  unpack_source abseil
  local dir=${packages_dir:?}/bazel name options=()
  mkdir -p "$dir/workspace"
  cp -ru tests/platforms tests/support tests/packages/{core_only.cc,only_c.c} "$dir/workspace"
  cp tests/packages/consumer.BUILD "$dir/workspace/BUILD"
  cat >"$dir/workspace/WORKSPACE" <<WORKSPACE
local_repository(name = "numcast", path = "$PWD")
local_repository(name = "com_google_absl", path = "${sources_dir:?}/abseil")
WORKSPACE
  for name in bazel_skylib=tools/skylib platforms=tools/platforms rules_java=rules/java; do
    options+=("--override_repository=${name%=*}=/usr/share/bazel/${name#*=}")
  done
  # Debian's rules_cc calls a function that its Bazel lacks.
  cp -r /usr/share/bazel/rules/cc "$dir"
  sed -i 's/, "use_cpp_toolchain"//; s/use_cpp_toolchain()/[]/' "$dir"/cc/cc/private/rules_impl/*.bzl
  options+=(--override_repository=rules_cc="$dir/cc")
  options+=(--compilation_mode=opt --cxxopt=-std=c++17 --noshow_progress)
  bazel() { (cd "$dir/workspace" && command bazel --batch --output_user_root="$dir/output" "$@"); }

  bazel build "${options[@]}" //...
  "$dir/workspace/bazel-bin/core_only"
  "$dir/workspace/bazel-bin/only_c"
  "$dir/workspace/bazel-bin/digest" | tail -n 1 | grep 'holds on scalar,portable'

  configure_in "$dir/cmake" -DBUILD_TESTING=OFF -DNUMCAST_BUILD_CLI=OFF -DNUMCAST_PRECOMPILE_HEADERS=OFF
  ninja -C "$dir/cmake" -t commands numcast | compilations >"$dir/by-cmake"
  bazel aquery "${options[@]}" --noinclude_artifacts \
    'mnemonic(CppCompile, filter("@numcast", deps(@numcast//:c_api)))' |
    sed -z 's/ *\\\n */ /g' | tr -d "'" | compilations | uniq >"$dir/by-bazel"
  [[ -s $dir/by-cmake ]] || fail "CMake lists no compilations"
  diff "$dir/by-cmake" "$dir/by-bazel" || fail "CMake (<) and Bazel (>) compile differently"
}
