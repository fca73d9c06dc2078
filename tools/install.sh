# shellcheck shell=bash
# Installs the Debian packages that tools/packages/*.txt list. Sourced by ./dev.
#
# A line names one package, or alternatives as "a|b": one that is installed serves, and otherwise
# the first that the distribution has. BOOST stands for the version of the Boost headers in use.

is_installed() { [[ $(dpkg-query -W -f='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

first_available() {
  local name
  for name; do
    if [[ -n $(apt-cache madison "$name" 2>/dev/null) ]]; then
      echo "$name"
      return
    fi
  done
  echo "./dev: this system offers no package \"$*\"; feeler builds on Debian 12 and later" >&2
  return 1
}

# Boost's development packages conflict with one another, so the user's own version wins.
installed_boost() {
  dpkg-query -W -f='${db:Status-Status} ${Package}\n' 'libboost1.*-dev' 2>/dev/null |
    sed -n 's/^installed libboost\(1\.[0-9]*\)-dev$/\1/p' | head -n 1
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "./dev: not a Debian system; install the equivalents of tools/packages/ yourself" >&2
    return
  fi
  local list line name boost choices missing=() chosen=()
  boost=$(installed_boost || true)
  for list; do
    while read -r line _; do
      [[ -z $line || $line == \#* ]] && continue
      if [[ $line == *BOOST* && -z $boost ]]; then line="${line/BOOST/1.81}|${line/BOOST/}"; fi
      line=${line/BOOST/$boost}
      IFS='|' read -ra choices <<<"$line"
      for name in "${choices[@]}"; do is_installed "$name" && continue 2; done
      missing+=("$line")
    done <"tools/packages/$list.txt"
  done
  ((${#missing[@]})) || return 0

  echo "./dev: installing ${missing[*]}"
  as_root apt-get update -qq
  for line in "${missing[@]}"; do
    IFS='|' read -ra choices <<<"$line"
    chosen+=("$(first_available "${choices[@]}")")
  done
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends --no-remove "${chosen[@]}"
}
