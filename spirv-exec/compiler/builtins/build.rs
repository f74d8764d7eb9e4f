//! Compiles each `library/**/*.cl` to one piece of bitcode, and indexes the symbols that the pieces define.

use anyhow::{Context, Result, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const LIBRARY: &str = "library";

/// The kernel vectorizer wants plain scalar code with few branches, and each function chooses for itself where to fuse.
const FLAGS: &str = "-x cl -cl-std=CL3.0 -target spir64 -O2 -emit-llvm -c -fno-builtin -fno-strict-aliasing \
    -fno-vectorize -fno-slp-vectorize -fno-jump-tables -ffp-contract=off -cl-fp32-correctly-rounded-divide-sqrt \
    -mllvm -phi-node-folding-threshold=8 -mllvm -two-entry-phi-node-folding-threshold=12 \
    -fno-convergent-functions -fno-ident -Wall -Wno-unused-function -Werror";

/// Signed integers wrap, so that no argument, however extreme, makes a built-in's behaviour undefined. Images are the
/// exception: they use a pixel's index only if it is inside the image, and wide loads rest on its not overflowing.
fn overflow_flag(source: &Path) -> &'static str {
    if source.starts_with(Path::new(LIBRARY).join("image")) { "-fno-wrapv" } else { "-fwrapv" }
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={LIBRARY}");
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    let tools =
        Path::new(&env::var("LLVM_SYS_221_PREFIX").context("LLVM_SYS_221_PREFIX must name LLVM 22")?).join("bin");
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let sources = sources(Path::new(LIBRARY))?;
    let mut pieces = Vec::new();
    let mut symbols = BTreeMap::new();
    for (index, source) in sources.iter().enumerate() {
        let piece = compile(source, &tools, &out)?;
        for symbol in fs::read_to_string(piece.with_extension("symbols"))?.lines() {
            if let Some(other) = symbols.insert(symbol.to_owned(), index) {
                bail!("both {} and {} define {symbol}", sources[other].display(), source.display());
            }
        }
        pieces.push(format!("include_bytes!({piece:?})"));
    }
    let symbols: Vec<_> = symbols.into_iter().collect();
    let index = format!(
        "static PIECES: &[&[u8]] = &[{}];\nstatic SYMBOLS: &[(&str, u16)] = &{symbols:?};\n",
        pieces.join(",\n")
    );
    Ok(fs::write(out.join("index.rs"), index)?)
}

fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(sources(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "cl") {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

/// Gives the path of the bitcode, which has a list of its symbols beside it. Both are named by their inputs.
fn compile(source: &Path, tools: &Path, out: &Path) -> Result<PathBuf> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(FLAGS.as_bytes());
    hasher.update(overflow_flag(source).as_bytes());
    hash_with_includes(source, &mut hasher, &mut BTreeSet::new())?;
    let piece = out.join(format!("{}.bc", hasher.finalize().to_hex()));
    let list = piece.with_extension("symbols");
    if !list.exists() {
        let mut clang = Command::new(tools.join("clang"));
        clang.args(FLAGS.split_whitespace()).arg(overflow_flag(source));
        run(clang.args(["-I", LIBRARY]).arg(source).arg("-o").arg(&piece))?;
        let mut nm = Command::new(tools.join("llvm-nm"));
        fs::write(list, run(nm.args(["--defined-only", "--extern-only", "--just-symbol-name"]).arg(&piece))?)?;
    }
    Ok(piece)
}

fn hash_with_includes(file: &Path, hasher: &mut blake3::Hasher, seen: &mut BTreeSet<PathBuf>) -> Result<()> {
    if !seen.insert(file.to_owned()) {
        return Ok(());
    }
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    hasher.update(text.as_bytes());
    for name in text.lines().filter_map(|line| line.trim_start().strip_prefix("#include \"")?.split('"').next()) {
        let beside = file.with_file_name(name);
        hash_with_includes(&if beside.exists() { beside } else { Path::new(LIBRARY).join(name) }, hasher, seen)?;
    }
    Ok(())
}

fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {command:?}; install clang-22 and llvm-22"))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}
