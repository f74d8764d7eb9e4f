//! The files that a program sees: its own text, its embedded headers, the built-in headers, and then the disk.

use super::Source;
use rustc_hash::FxHashMap;
use softwarp_llvm::{Files, OPENCL_BASE_HEADER};
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

pub const MAIN_NAME: &str = softwarp_abi::symbols::PROGRAM_SOURCE;
pub const PRELUDE_NAME: &str = "/<built-in>/prelude.h";

const BUILT_IN_HEADERS: &[(&str, &[u8])] =
    &[(PRELUDE_NAME, include_bytes!("prelude.h")), ("/<built-in>/opencl-c-base.h", OPENCL_BASE_HEADER)];

/// What a build found on the disk. Contents are followed by a zero byte.
pub struct FilesRead {
    directory: PathBuf,
    by_name: BTreeMap<PathBuf, Option<Rc<[u8]>>>,
    by_real_path: FxHashMap<PathBuf, Option<Rc<[u8]>>>,
}

impl FilesRead {
    pub fn new(directory: &Path) -> Self {
        Self { directory: directory.into(), by_name: BTreeMap::new(), by_real_path: FxHashMap::default() }
    }

    /// Every file that was looked for, with its contents if it existed.
    pub fn list(&self) -> impl Iterator<Item = (&Path, Option<&[u8]>)> {
        self.by_name.iter().map(|(path, text)| (path.as_path(), text.as_ref().map(|text| &text[..text.len() - 1])))
    }

    fn read(&mut self, path: &Path) -> Option<Rc<[u8]>> {
        let path = self.directory.join(path);
        if path.is_dir() {
            return None;
        }
        if let Some(known) = self.by_name.get(&path) {
            return known.clone();
        }
        let text = self.read_once(&path);
        self.by_name.insert(path, text.clone());
        text
    }

    /// Two names of one file give one allocation, by which clang knows them for the same.
    fn read_once(&mut self, path: &Path) -> Option<Rc<[u8]>> {
        let real = path.canonicalize().ok().filter(|real| real.is_file())?;
        let load = || std::fs::read(path).ok().map(|text| terminated(&text));
        self.by_real_path.entry(real).or_insert_with(load).clone()
    }
}

pub struct SourceFiles<'a> {
    in_memory: FxHashMap<PathBuf, Rc<[u8]>>,
    disk: &'a mut FilesRead,
}

impl<'a> SourceFiles<'a> {
    pub fn new(source: &Source, disk: &'a mut FilesRead) -> Self {
        // Of two embedded headers with one name, the first counts.
        let files = source.headers.iter().rev().chain(BUILT_IN_HEADERS).copied().chain([(MAIN_NAME, source.text)]);
        Self { in_memory: files.map(|(name, text)| (simplified(Path::new(name)), terminated(text))).collect(), disk }
    }
}

impl Files for SourceFiles<'_> {
    fn read(&mut self, path: &Path) -> Option<Rc<[u8]>> {
        match self.in_memory.get(&simplified(path)) {
            Some(text) => Some(text.clone()),
            None if path.starts_with("/<built-in>") => None,
            None => self.disk.read(path),
        }
    }
}

fn terminated(text: &[u8]) -> Rc<[u8]> {
    text.iter().copied().chain([0]).collect()
}

/// Resolves `.` and `..` without asking the disk.
fn simplified(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => drop(result.pop()),
            other => result.push(other),
        }
    }
    result
}
