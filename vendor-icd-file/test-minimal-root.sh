#!/usr/bin/env bash
# Tries the packages in a minimal Debian 12 made by debootstrap: the steps of the Containerfile, then the device as an
# unprivileged user, then removal, then the archive, then an install from this repository's git URL.
# It needs root, debootstrap and a Debian mirror. CARGO_TARGET_DIR, if it is set, spares the clone a cold build.
set -euo pipefail
packages=$(realpath "${1:?usage: test-minimal-root.sh PACKAGE_FOLDER}")
here=$(dirname "$(realpath "$0")")
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

# The mount of /proc ends with each command.
inside() { unshare --mount --mount-proc="$root/proc" chroot "$root" sh -ec "$1"; }
as_tester() { inside "su -l tester -c '$1'"; }

debootstrap --variant=minbase bookworm "$root" >/dev/null
cp "$packages"/softwarp_*.deb "$root/tmp/"
inside "$(sed -n 's/^RUN //p' "$here/Containerfile")" >/dev/null
inside '! command -v cc && ! ls /usr/lib/*/libLLVM* 2>/dev/null'
as_tester 'clinfo --list' | grep Softwarp
as_tester 'softwarp doctor && softwarp-conformance --help >/dev/null'

inside 'dpkg --remove softwarp >/dev/null && ! find /etc /usr -name "*softwarp*" | grep .'

tar -C "$root/opt" -xf "$packages"/softwarp-*.tar.gz
as_tester 'PATH=$(echo /opt/softwarp-*/bin):$PATH softwarp run -- softwarp doctor'

# The manual's own command. It builds out here and installs into the root, which sees neither the clone nor the build.
from_git=$(sed -n 's/^| install from a git URL | `\(.*\)` |$/\1/p' "$here/../docs/install.md")
rm -r "$root"/opt/softwarp-*
URL="file://$(dirname "$here")" INSTALL_OPTIONS="--root $root" bash -ec "${from_git/URL/\"\$URL\"}" >/dev/null
as_tester 'clinfo --list' | grep Softwarp
as_tester 'softwarp doctor'
echo "The .deb, the archive and an install from git work in a minimal root."
