#!/usr/bin/env bash
# fetch-source.sh PACKAGE: unpacks a Debian source package under build/sources, once, and prints its
# folder. It needs no root: a private apt configuration turns the machine's "deb" entries into "deb-src".
set -euo pipefail
package=${1:?usage: fetch-source.sh PACKAGE}
root=${FEELER_SOURCES:-$(cd "$(dirname "$0")/../.." && pwd)/build/sources}
apt_folder=$root/.apt
apt_options=(-qq -o "Dir::Etc::SourceList=$apt_folder/sources.list" -o Dir::Etc::SourceParts=/dev/null
  -o "Dir::State::Lists=$apt_folder/lists" -o "Dir::Cache=$apt_folder/cache" -o APT::Sandbox::User="$(id -un)")

# The main suite only, so that a security update does not change a subject between two measurements.
list_sources() {
  local codename
  # shellcheck source=/dev/null
  codename=$(source /etc/os-release && echo "$VERSION_CODENAME")
  mkdir -p "$apt_folder/lists/partial" "$apt_folder/cache"
  # shellcheck disable=SC2016 # apt expands these
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' |
    awk -v suite="$codename" '$2 == suite && $3 == "main" && !seen++ { print "deb-src", $0 }' \
      >"$apt_folder/sources.list"
  apt-get "${apt_options[@]}" update >&2
  touch "$apt_folder/listed"
}

if [[ ! -d $root/$package ]]; then
  [[ -f $apt_folder/listed ]] || list_sources
  download=$(mktemp -d "$root/.download.XXXXXX")
  trap 'rm -rf "$download"' EXIT
  (cd "$download" && apt-get "${apt_options[@]}" source --download-only "$package" >&2)
  dpkg-source --no-check -q -x "$download"/*.dsc "$download/tree" >&2
  mv "$download/tree" "$root/$package"
fi
echo "$root/$package"
