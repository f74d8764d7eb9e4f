//! Follows the way by which an ICD loader finds the library.

use super::{Finding, note, problem};
use crate::layout::{self, Part, SYSTEM_VENDORS};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// What takes the loader away from the system's folder, the strongest first.
const OVERRIDES: [&str; 2] = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"];
const INSTALL: &str = "`sudo softwarp install` registers it; `softwarp run -- CMD` needs no registration";

/// A library that a loader is told of, and what tells it.
struct Entry {
    origin: String,
    library: PathBuf,
}

pub fn check() -> Vec<Finding> {
    let is_set = |name: &'static str| Some((name, env::var_os(name).filter(|value| !value.is_empty())?));
    let overriding = OVERRIDES.into_iter().find_map(is_set);
    let place = overriding.as_ref().map_or(SYSTEM_VENDORS.into(), |(_, value)| PathBuf::from(value));
    let findings: Vec<_> = entries(&place).iter().filter_map(judge).collect();
    match overriding {
        _ if !findings.is_empty() => findings,
        None => vec![problem(format!("Softwarp is not registered in {SYSTEM_VENDORS}"), INSTALL)],
        Some((name, _)) => vec![problem(
            format!("{name} sends the loader to {}, where Softwarp is not registered", place.display()),
            match entries(Path::new(SYSTEM_VENDORS)).iter().any(Entry::is_ours) {
                true => format!("unset {name}, or use `softwarp run -- CMD`"),
                false => format!("unset {name}; {INSTALL}"),
            },
        )],
    }
}

/// The place is a folder of `.icd` files, one such file, or a library.
fn entries(place: &Path) -> Vec<Entry> {
    let is_icd = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    let read = |file: PathBuf| {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).into_owned();
        Entry { origin: file.display().to_string(), library: text.strip_suffix('\n').unwrap_or(&text).into() }
    };
    match fs::read_dir(place) {
        Ok(files) => files.flatten().map(|file| file.path()).filter(|path| is_icd(path)).map(read).collect(),
        Err(_) if is_icd(place) => vec![read(Path::new(SYSTEM_VENDORS).join(place))],
        Err(_) => vec![Entry { origin: "the environment".into(), library: place.into() }],
    }
}

impl Entry {
    fn is_ours(&self) -> bool {
        self.origin.ends_with("softwarp.icd") || self.library.to_string_lossy().contains("libsoftwarp")
    }
}

fn judge(entry: &Entry) -> Option<Finding> {
    let Entry { origin, library } = entry.is_ours().then_some(entry)?;
    // Quoted, to show the stray characters that an editor may have left.
    let stale = |reason| problem(format!("{origin} is stale: it names {library:?}, which {reason}"), INSTALL);
    if library.as_os_str().is_empty() || library.is_absolute() && !library.exists() {
        return Some(stale("does not exist".into()));
    }
    // SAFETY: loading the platform's library runs nothing but its language's start-up code.
    if let Err(error) = unsafe { libloading::Library::new(library) } {
        return Some(stale(format!("cannot be loaded: {error}")));
    }
    let own = layout::find(Part::Library).ok().and_then(|own| own.canonicalize().ok());
    Some(match own.zip(library.canonicalize().ok()).filter(|(own, registered)| own != registered) {
        Some((own, _)) => {
            note(format!("{origin} names {}, not this command's {}", library.display(), own.display()), INSTALL)
        }
        None => Finding::Good(format!("{origin} names {}", library.display())),
    })
}
