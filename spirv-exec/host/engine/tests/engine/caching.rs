use crate::{build_with, run, settings};
use softwarp_engine::{Engine, Error, Range, Settings};
use std::fs::{self, File};
use std::path::Path;

/// Builds and runs in a new engine, as a new process would.
fn value(folder: &Path, compiler: Option<&Path>, options: &str) -> Result<u32, Error> {
    let (cache_dir, compiler) = (Some(folder.join("cache")), compiler.map(Into::into));
    let engine = Engine::new(Settings { cache: true, cache_dir, compiler, ..settings() })?;
    let options = format!("-I {0}/near -I {0}/far {options}", folder.display());
    let program = build_with(&engine, "#include \"value.h\"\nkernel void k(global uint *v) { *v = VALUE; }", &options)?;
    let mut data = [0];
    run(&program, Range::new(&[1], None), &mut data, &[]).map(|_| data[0])
}

fn define(folder: &Path, place: &str, value: &str) {
    fs::create_dir_all(folder.join(place)).unwrap();
    fs::write(folder.join(place).join("value.h"), format!("#define VALUE {value}")).unwrap();
}

#[test]
fn a_warm_start_needs_no_compiler_until_the_compiler_changes() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    define(folder, "far", "11");
    assert_eq!(value(folder, None, "").unwrap(), 11);

    // A file that passes for the compiler, and cannot run.
    let real = Engine::new(settings()).unwrap().compiler_path().metadata().unwrap();
    let double = File::create(folder.join("double")).unwrap();
    double.set_len(real.len()).and_then(|()| double.set_modified(real.modified()?)).unwrap();
    assert_eq!(value(folder, Some(&folder.join("double")), "").unwrap(), 11);
    double.set_len(1).unwrap();
    assert!(value(folder, Some(&folder.join("double")), "").unwrap_err().to_string().contains("cannot start"));
}

#[test]
fn whatever_changes_a_build_misses() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (place, text, options, expected) in [
        ("far", "11", "", 11),
        ("far", "22", "", 22),
        ("near", "N", "-DN=33", 33),
        ("near", "N", "-DN=44", 44),
        ("near", "55", "", 55),
    ] {
        define(folder, place, text);
        assert_eq!(value(folder, None, options).unwrap(), expected);
    }
}

#[test]
fn a_header_that_reads_the_clock_is_not_cached() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    define(folder, "far", "(__TIME__[4] * 0x10000 + __TIME__[6] * 0x100 + __TIME__[7])");
    let earlier = value(folder, None, "").unwrap();
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert_ne!(value(folder, None, "").unwrap(), earlier);
}
