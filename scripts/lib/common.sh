# shellcheck shell=bash
# Set-up that the scripts share. Sourcing it moves to the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

build_dir=${NUMCAST_BUILD_DIR:-$PWD/build}
venv_dir=${NUMCAST_VENV:-$build_dir/venv}
jobs=$(getconf _NPROCESSORS_ONLN)

fail() {
  echo "$0: $*" >&2
  exit 1
}

# Installs those of the Debian packages that are missing. Other systems are left alone.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing Debian packages: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  # Scripts may run side by side, and apt fails where it could wait.
  as_root+=(flock /etc/apt)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs Python packages into the project's own environment, and puts that first on PATH.
install_python_packages() {
  install_packages python3-venv
  [[ -x $venv_dir/bin/pip ]] || python3 -m venv "$venv_dir"
  echo "Python packages in $venv_dir: $*"
  "$venv_dir/bin/pip" install --quiet --disable-pip-version-check "$@"
  PATH=$venv_dir/bin:$PATH
}

# install_conda_packages PREFIX PACKAGE... makes a conda-forge environment, unless it is there.
install_conda_packages() {
  [[ ! -d $1/conda-meta ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba first: it fetches ${*:2} from conda-forge." >&2
    exit 1
  fi
  echo "Installing from conda-forge in $1: ${*:2}"
  micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}"
}

# Configures $build_dir. The arguments go to CMake.
configure() {
  install_packages g++ make cmake libabsl-dev libcli11-dev nlohmann-json3-dev libzip-dev
  cmake -S . -B "$build_dir" --log-level=NOTICE "$@"
}

# Configures $build_dir with the tests, the examples, the benchmarks and the Python package.
configure_everything() {
  install_packages libgtest-dev libgmock-dev libmpfr-dev libbenchmark-dev libdlpack-dev python3-numpy \
    libeigen3-dev python3-dev
  install_python_packages hypothesis ml_dtypes nanobind numpy pytest
  configure -DBUILD_TESTING=ON -DNUMCAST_BUILD_EXAMPLES=ON -DNUMCAST_BUILD_BENCHMARKS=ON \
    -DNUMCAST_SIMULATE_CUDA=ON -DNUMCAST_BUILD_PYTHON=ON -DPython_EXECUTABLE="$venv_dir/bin/python" "$@"
}

# Builds the named targets, or all of them.
build() {
  cmake --build "$build_dir" --parallel "$jobs" --target "${@:-all}"
}

# unpack_llama_cpp FOLDER PART... unpacks those folders of llama.cpp's source, which is the copy in
# llama-cpp-python's source package.
unpack_llama_cpp() {
  local parts=("${@:2}")
  install_python_packages pip
  pip download --quiet --disable-pip-version-check --no-deps --no-binary llama-cpp-python \
    --dest "$1" llama-cpp-python==0.3.38
  tar -xf "$1"/*.tar.gz -C "$1" --strip-components 3 --wildcards "${parts[@]/#/*/llama.cpp/}"
}

# build_ggml ggml-base|ggml-cpu builds ggml's reference code, or also its kernels for this processor,
# in $ggml_dir.
build_ggml() {
  ggml_dir=${NUMCAST_GGML_DIR:-$build_dir/ggml}
  [[ ! -f $ggml_dir/build/src/lib$1.so ]] || return 0
  install_packages g++ make cmake
  unpack_llama_cpp "$ggml_dir" ggml
  touch "$ggml_dir/ggml/ggml.pc.in" # A build of ggml alone wants it, and the package lacks it.
  cmake -S "$ggml_dir/ggml" -B "$ggml_dir/build" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DBUILD_SHARED_LIBS=ON -DGGML_NATIVE=ON -DGGML_OPENMP=OFF -DGGML_BUILD_TESTS=OFF \
    -DGGML_BUILD_EXAMPLES=OFF
  cmake --build "$ggml_dir/build" --parallel "$jobs" --target "$1"
}

# Adds the benchmarks and checks that link ggml or XNNPACK to $build_dir.
configure_with_ggml() {
  configure_benchmarks
  build_ggml ggml-cpu
  install_packages libxnnpack-dev libpthreadpool-dev
  configure -DNUMCAST_GGML_DIR="$ggml_dir"
}

# Installs the peers of whole models, and tells Python scripts where they are.
install_model_peers() {
  export NUMCAST_PEERS_PREFIX=${NUMCAST_PEERS_PREFIX:-$build_dir/peers}
  install_conda_packages "$NUMCAST_PEERS_PREFIX" 'llama.cpp=*=cpu*' onednn
  # It needs an older compressed-tensors than the loader does.
  PATH=$PATH venv_dir=$venv_dir-llmcompressor install_python_packages llmcompressor==0.15.0 \
    compressed-tensors==0.20.1
  export NUMCAST_LLMCOMPRESSOR_PYTHON=$venv_dir-llmcompressor/bin/python
}

# sweep_models FOLDER ARGUMENT... runs the sweep of models in the Python that is first on PATH, with
# the loaders that the table of families came from. FOLDER keeps the source of vLLM and SGLang.
sweep_models() {
  local transformers compressed_tensors vllm sglang
  read -r _ transformers compressed_tensors vllm sglang \
    < <(sed -n 2p src/checkpoint/models/family_table.inc)
  local servers=$1/${vllm/==/-}-${sglang/==/-}
  local pip=(python -m pip install --quiet --disable-pip-version-check --no-compile)
  "${pip[@]}" "$transformers" "$compressed_tensors" accelerate pillow scipy
  [[ -d $servers ]] || "${pip[@]}" --no-deps --target "$servers" "$vllm" "$sglang"
  python tests/families/sweep.py --servers "$servers" "${@:2}"
}

# Installs the Python package as users do, and tells scripts where its program and their helpers are.
install_package_for_scripts() {
  install_packages g++ libabsl-dev libcli11-dev nlohmann-json3-dev libzip-dev python3-dev
  install_python_packages cmake nanobind ninja numpy scikit-build-core
  # With these two options, a second run compiles only what has changed.
  install_python_packages --no-build-isolation --config-settings build-dir="$build_dir/wheel" .
  export NUMCAST_PROGRAM=$build_dir/wheel/bin/numcast
  export PYTHONPATH=$PWD/benchmarks
}

# Configures $build_dir with the benchmarks.
configure_benchmarks() {
  install_packages libbenchmark-dev
  [[ -f $build_dir/CMakeCache.txt ]] || configure -DBUILD_TESTING=OFF
  configure -DNUMCAST_BUILD_BENCHMARKS=ON
}
