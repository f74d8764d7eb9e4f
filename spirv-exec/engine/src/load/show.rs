//! Shows generated code to people and their tools.

use super::Loaded;
use softwarp_abi::variant::Code;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// The longest part of a kernel's name that goes into a file's name; SYCL's are longer than a file system allows.
const NAME_CHARACTERS: usize = 100;

/// Adds a line to the file in which `perf` looks for generated code.
pub fn to_perf(kernel: &str, loaded: &Loaded) -> io::Result<()> {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let mut file = std::fs::File::options().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(path)?;
    file.write_all(format!("{:x} {:x} {kernel}\n", loaded.memory.as_ptr() as usize, loaded.memory.len()).as_bytes())
}

/// Writes `KERNEL-TAG.STAGE` for each listing, and `KERNEL-TAG.o`.
pub fn to_folder(folder: &Path, kernel: &str, tag: &str, code: &Code) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let name: String = kernel.chars().take(NAME_CHARACTERS).map(plain).collect();
    let listings = code.listings.iter().map(|(stage, text)| (stage.as_str(), text.as_bytes()));
    listings
        .chain([("o", code.object.as_slice())])
        .try_for_each(|(stage, bytes)| std::fs::write(folder.join(format!("{name}-{tag}.{stage}")), bytes))
}
