# shellcheck shell=bash
# Unpacks Debian's sources and its libraries for other processors. A private apt state leaves the
# host's packages alone.

sources_dir=${platforms_dir:?}/sources

# private_apt STATE_DIR ARGUMENT... runs apt-get in that folder.
private_apt() {
  mkdir -p "$1/lists/partial"
  touch "$1/status"
  (cd "$1" && apt-get -qq -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none \
    -o "Dir::Cache=$1" -o "Dir::State::Lists=$1/lists" -o "Dir::State::Status=$1/status" "${@:2}")
}

# unpack_target_libraries DEBIAN_ARCH DIR
unpack_target_libraries() {
  [[ ! -d $2 ]] || return 0
  local state=$2.apt deb architecture=(-o "APT::Architecture=$1" -o "APT::Architectures=$1")
  rm -rf "$state"
  private_apt "$state" "${architecture[@]}" update
  private_apt "$state" "${architecture[@]}" download libabsl-dev '?name(^libabsl[0-9]+$)' \
    libgtest-dev libgmock-dev libmpfr-dev libmpfr6 libgmp-dev libgmp10 libcli11-dev \
    nlohmann-json3-dev
  for deb in "$state"/*.deb; do dpkg -x "$deb" "$state/root"; done
  # mpfr.h looks for it here.
  mv "$state"/root/usr/include/*-linux-gnu*/gmp.h "$state/root/usr/include"
  mv "$state/root" "$2"
  rm -rf "$state"
}

# unpack_source NAME puts a package's upstream release in $sources_dir/NAME, without Debian's
# patches, so the security archive has nothing to add. The lock is for scripts that run side by side.
unpack_source() (
  local state=$sources_dir/apt own_list=(-o "Dir::Etc::SourceParts=$sources_dir/apt/parts"
    -o "Dir::Etc::SourceList=$sources_dir/apt/sources.list")
  mkdir -p "$state/parts"
  exec 9<"$state"
  flock 9
  [[ ! -d $sources_dir/$1 ]] || return 0
  # shellcheck disable=SC2016 # These fields are apt's.
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Label: Debian' |
    sort -u >"$state/sources.list"
  private_apt "$state" "${own_list[@]}" update
  private_apt "$state" "${own_list[@]}" source --download-only "$1"
  mkdir -p "$state/$1"
  tar -xf "$state/$1"_*.orig.tar.*[z2] -C "$state/$1" --strip-components 1
  mv "$state/$1" "$sources_dir/$1"
)
