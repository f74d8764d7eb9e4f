"""Prints the licences of Softwarp and of everything that is linked into its programs."""

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHIPPED = ["softwarp-icd", "softwarp-compiler", "softwarp-cli", "softwarp-conformance"]
FROM_DEBIAN = {"LLVM and clang": "libllvm22", "libstdc++": "libstdc++6", "zlib": "zlib1g", "zstd": "libzstd1"}
LICENCE_NAMES = ("licen", "copying", "copyright", "notice", "unlicense")


def run(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def crates() -> Iterator[tuple[str, list[Path]]]:
    """Each crate that the shipped programs depend on at run time, with its licence files."""
    chosen = [f"--package={name}" for name in SHIPPED]
    tree = run("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none", *chosen)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    host = run("rustc", "--print", "host-tuple").strip()
    metadata = json.loads(run("cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={host}"))
    for crate in metadata["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            files = sorted(Path(crate["manifest_path"]).parent.iterdir())
            licences = [file for file in files if file.is_file() and file.name.lower().startswith(LICENCE_NAMES)]
            yield f"{crate['name']} {crate['version']} ({crate['license']})", licences


def main() -> None:
    apache = ROOT / "LICENSE-APACHE"
    parts = [
        ("Softwarp (Apache-2.0 OR MIT)", [apache, ROOT / "LICENSE-MIT"]),
        ("Rust's standard library (Apache-2.0 OR MIT)", [apache]),
        *((name, [Path("/usr/share/doc", package, "copyright")]) for name, package in FROM_DEBIAN.items()),
        *crates(),
    ]
    users = defaultdict(list)
    for name, files in parts:
        for text in [file.read_bytes() for file in files] or [b"These come without a file; their licence is named above."]:
            users[text.strip()].append(name)
    for text, names in users.items():
        heading = "\n".join(["=" * 79, *names, "=" * 79, ""])
        sys.stdout.buffer.write(heading.encode() + text + b"\n\n")


if __name__ == "__main__":
    main()
