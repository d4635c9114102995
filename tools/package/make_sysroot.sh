#!/usr/bin/env bash
# usage: make_sysroot.sh ARCHITECTURE FOLDER PACKAGE...
# Unpacks another architecture's Debian packages, with what they depend on, into FOLDER.
# apt gets a state of its own, so this needs no root and changes none of the machine's packages.
set -euo pipefail
architecture=$1
root=$(realpath -m "$2")
shift 2

[[ $(cat "$root/packages" 2>/dev/null) != "$*" ]] || exit 0
state=$root/var/apt
mkdir -p "$state"/{lists,archives}/partial
touch "$state/status"
apt=(apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
  -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state"
  -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" install --yes --download-only --no-install-recommends "$@"
for archive in "$state"/archives/*.deb; do dpkg-deb --extract "$archive" "$root"; done
rm -r "$state"

# An absolute link would lead out of the folder, to this machine's libraries.
find "$root" -type l -lname '/*' | while read -r link; do
  ln -snfr "$root$(readlink "$link")" "$link"
done
# So would the CMake files that cannot be moved, as Snappy's.
sed -i "s|\"/usr\([/\"]\)|\"$root/usr\\1|g" "$root"/usr/lib/*/cmake/*/*.cmake
echo "$*" >"$root/packages"
