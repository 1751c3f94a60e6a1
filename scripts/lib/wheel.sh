# shellcheck shell=bash
# Builds the Python package as users do, and tests it outside the checkout. Source it after
# packages.sh.

# Sets wheel_sources to CMake's arguments for Debian's sources in place of the downloads.
prepare_wheel_sources() {
  install_packages libcli11-dev nlohmann-json3-dev
  local name
  for name in abseil libzip zlib; do unpack_source "$name"; done
  # CMake 4 refuses Debian's libzip as too old without the last one.
  wheel_sources="-DFETCHCONTENT_SOURCE_DIR_ABSL=${sources_dir:?}/abseil
    -DFETCHCONTENT_SOURCE_DIR_LIBZIP=$sources_dir/libzip
    -DFETCHCONTENT_SOURCE_DIR_ZLIB=$sources_dir/zlib -DCMAKE_POLICY_VERSION_MINIMUM=3.5"
}

# run_python_tests PATH... runs pytest on the installed package, in an empty folder.
run_python_tests() (
  outside=$(mktemp -d)
  trap 'rm -rf "$outside"' EXIT
  tests=("${@/#/$PWD/}")
  cd "$outside" && env -u PYTHONPATH python -B -m pytest --quiet "${tests[@]}"
)

# check_python_package wheel|git installs the package in a new environment, and tests it there.
check_python_package() {
  install_packages git python3-dev
  local outside package PATH=$PATH tests=(tests/python)
  outside=$(mktemp -d)
  if [[ $1 == git ]]; then
    # This build finds no sources to fetch, so it takes the installed libraries.
    install_packages libabsl-dev libcli11-dev nlohmann-json3-dev libzip-dev
    local -x GIT_ALLOW_PROTOCOL=file
    snapshot_in "$outside/numcast.git"
    package=git+file://$outside/numcast.git
  else
    prepare_wheel_sources
    install_python_packages build
    # This makes the source package, and the wheel from that.
    CMAKE_ARGS=$wheel_sources python -m build --outdir "$outside" >/dev/null
    package=$(echo "$outside"/*.whl)
    tests+=(tests/packages/test_wheel.py)
  fi
  venv_dir=$outside/venv install_python_packages "$package" hypothesis pytest
  run_python_tests "${tests[@]}"
  numcast --version
  rm -rf "$outside"
}

# Builds a wheel, and runs it with PyTorch, JAX and transformers. PyTorch comes from conda-forge,
# since PyPI's needs 3 GB of CUDA.
check_frameworks() {
  local dir=${platforms_dir:?}/frameworks
  local PATH=$dir/python/bin:$PATH
  local -x NUMCAST_TEST_MAY_SKIP='' PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
  install_conda_packages "$dir/python" python=3.11 'pytorch=*=cpu_generic*' pip
  pip install --no-compile hypothesis jax matplotlib pytest
  prepare_wheel_sources
  rm -f "$dir"/*.whl
  # scripts/test has run the package on the vector kernels, which take most of a build's time.
  CMAKE_ARGS="$wheel_sources -DNUMCAST_BEST_BACKEND=scalar -DCMAKE_CXX_FLAGS_RELEASE=-O0
    -DCMAKE_C_FLAGS_RELEASE=-O0" CMAKE_BUILD_PARALLEL_LEVEL=${jobs:?} \
    pip wheel --no-deps --wheel-dir "$dir" --config-settings build-dir="$dir/build" .
  pip install --no-deps --force-reinstall "$dir"/*.whl
  # The tests of threads need long arrays, for which this build is too slow.
  PYTEST_ADDOPTS='-k "not test_threads.py"' run_python_tests tests/python tests/packages/test_wheel.py
  sweep_models "$dir" --sample 5 --cases 3
  TQDM_DISABLE=1 python tests/peers/check_loading.py
}
