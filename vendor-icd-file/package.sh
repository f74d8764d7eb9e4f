#!/usr/bin/env bash
# Makes a .deb and a relocatable archive in OUT from the programs in BUILD.
set -euo pipefail
umask 022
build=$(realpath "${1:?usage: package.sh BUILD OUT}")
mkdir -p "${2:?usage: package.sh BUILD OUT}"
out=$(realpath "$2")
here=$(dirname "$(realpath "$0")")
version=$("$build/softwarp" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

root=debian/softwarp
"$build/softwarp" install --prefix /usr --root "$root" >/dev/null
programs=("$root"/usr/{bin/*,lib/*.so,libexec/softwarp/*})
strip "${programs[@]}"
install -m 644 "$here/softwarp.icd" "$root/etc/OpenCL/vendors/"
mkdir -p "$root/usr/share/doc/softwarp"
python3 "$here/licences.py" >"$root/usr/share/doc/softwarp/copyright"

name=softwarp-$version-$(uname -m)
tar -C "$root" --owner=0 --group=0 --transform "s|^usr|$name|" -czf "$out/$name.tar.gz" usr

gzip -9n "$root/usr/share/man/man1/softwarp.1"
touch debian/control
mkdir "$root/DEBIAN"
libraries=$(dpkg-shlibdeps -O "${programs[@]}" | sed 's/^shlibs:Depends=//')
# The .icd file is not marked as configuration, so that removing the package leaves no stale registration.
cat >"$root/DEBIAN/control" <<EOF
Package: softwarp
Version: $version
Architecture: $architecture
Maintainer: The Softwarp developers
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: $libraries, ocl-icd-libopencl1 | libopencl1
Provides: opencl-icd
Section: libs
Priority: optional
Description: OpenCL platform with a virtual GPU that runs on the CPU
 Runs OpenCL C, SPIR and SPIR-V on the CPU's SIMD lanes and threads, for
 machines that have no GPU.
EOF
dpkg-deb --root-owner-group -Zzstd -z9 --build "$root" "$out/softwarp_${version}_$architecture.deb" >/dev/null
ls "$out/$name.tar.gz" "$out/softwarp_${version}_$architecture.deb"
