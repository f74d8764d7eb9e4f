#!/usr/bin/env bash
# Installs what the named steps lack: their rows of packages.txt; for `python`, requirements.txt in target/tools/venv;
# and for `sycl`, DPC++ in $DPCPP_PREFIX. What is already there is left alone.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
tools=$(dirname "$here")/target/tools
# DPC++ takes 3 GB, so all clones share it.
dpcpp=${DPCPP_PREFIX:-${XDG_CACHE_HOME:-$HOME/.cache}/softwarp-tools/dpcpp}
steps=" $* "

has() { command -v "$1" >/dev/null; }
wants() { [[ $steps == *" $1 "* ]]; }

install_packages() {
    local step names name missing=() as_root=()
    while read -r step names; do
        wants "${step:-#}" || continue
        for name in $names; do
            [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] || missing+=("$name")
        done
    done <"$here/packages.txt"
    [ ${#missing[@]} -gt 0 ] || return 0
    if ! has apt-get; then
        echo "This is not Debian. Make sure that you have the equivalents of: ${missing[*]}" >&2
        return
    fi
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    echo "Installing ${missing[*]}"
    # A source that cannot be reached need not be one that has these packages.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_python() {
    cmp -s "$here/requirements.txt" "$tools/venv/requirements.txt" && return
    python3 -m venv "$tools/venv"
    "$tools/venv/bin/pip" install --quiet --disable-pip-version-check -r "$here/requirements.txt"
    cp "$here/requirements.txt" "$tools/venv/"
}

install_dpcpp() {
    local client
    [ -x "$dpcpp/bin/icpx" ] && return
    for client in micromamba mamba conda; do
        if has "$client"; then
            "$client" create -y -q -p "$dpcpp" --override-channels -c conda-forge dpcpp_linux-64=2025.3.2
            return
        fi
    done
    echo "There is no DPC++, and no conda client to install it: the SYCL tests cannot run." >&2
}

if wants build && ! has cargo; then steps+="rust "; fi
install_packages
if wants python; then install_python; fi
if wants sycl; then install_dpcpp; fi
