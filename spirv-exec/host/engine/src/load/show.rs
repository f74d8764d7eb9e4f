//! Shows generated code to people and their tools.

use super::Loaded;
use softwarp_abi::variant::Code;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// The longest part of a kernel's name that goes into a file's name; SYCL's are longer than a file system allows.
const NAME_CHARACTERS: usize = 100;

/// Adds a line to the file in which `perf` looks for generated code.
pub fn to_perf(kernel: &str, loaded: &Loaded) -> io::Result<()> {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let mut file = std::fs::File::options().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(path)?;
    file.write_all(format!("{:x} {:x} {kernel}\n", loaded.memory.as_ptr() as usize, loaded.memory.len()).as_bytes())
}

/// Adds a line to a script that shows gdb the object file of `stem`, where it is now.
pub fn to_gdb(stem: &Path, loaded: &Loaded) -> io::Result<()> {
    let script = stem.with_file_name(format!("{}.gdb", std::process::id()));
    let object =
        std::path::absolute(stem.with_extension("o"))?.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    let line = format!("add-symbol-file \"{object}\" {:#x}\n", loaded.text);
    std::fs::File::options().append(true).create(true).open(script)?.write_all(line.as_bytes())
}

/// `FOLDER/KERNEL-TAG`, with which the names of a variant's files start.
pub fn stem(folder: &Path, kernel: &str, tag: &str) -> PathBuf {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let name: String = kernel.chars().take(NAME_CHARACTERS).map(plain).collect();
    folder.join(format!("{name}-{tag}"))
}

/// Writes `STEM.STAGE` for each listing, and `STEM.o`.
pub fn to_folder(stem: &Path, code: &Code) -> io::Result<()> {
    stem.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let listings = code.listings.iter().map(|(stage, text)| (stage.as_str(), text.as_bytes()));
    listings
        .chain([("o", code.object.as_slice())])
        .try_for_each(|(stage, bytes)| std::fs::write(stem.with_extension(stage), bytes))
}
