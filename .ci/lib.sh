# shellcheck shell=bash
# What .ci/run and its suites share. They run from the root of the repository.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/ebb-ci

# The Go that releases are built with, even where go.mod's line would be ignored.
GOTOOLCHAIN=$(sed -n 's/^toolchain //p' go.mod)
export GOTOOLCHAIN

# Property tests draw the same cases on every run. Elsewhere each run draws new ones.
export RAPID_SEED=1

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; }

apt_get() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 -o Acquire::Retries=3)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" "$@"
}

# need_packages NAME... installs the Debian packages that are missing.
need_packages() {
  local missing=() name
  for name; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  apt_get update
  apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# need_conda SPEC... installs conda-forge packages once, and puts them first in PATH.
need_conda() {
  local home
  home=$tools/${1%%[=<>]*}-$(cksum <<<"$*" | cut -d' ' -f1)
  if [[ ! -e $home/.installed ]]; then
    rm -rf "$home" # what a broken install has left
    micromamba create -y -q -p "$home" -c conda-forge "$@"
    touch "$home/.installed"
  fi
  PATH=$home/bin:$PATH
}
