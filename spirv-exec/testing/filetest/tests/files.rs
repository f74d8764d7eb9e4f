//! Runs every file in a `filetests` folder. `make update-filetests` writes their listings instead.

use softwarp_filetest::FileTest;
use softwarp_vectorize::Technique;
use std::path::PathBuf;
use strum::IntoEnumIterator;

fn files() -> Vec<(PathBuf, String)> {
    let paths = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/../../**/filetests/**/*.ir")).unwrap();
    paths
        .map(|path| path.unwrap().canonicalize().unwrap())
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn each_stage_gives_what_its_files_expect() {
    let (files, mut failures) = (files(), Vec::new());
    for (path, text) in &files {
        let outcome = FileTest::parse(text).and_then(|test| Ok((test.run(None)?, test)));
        match outcome {
            Err(error) => failures.push(format!("{}: {error:#}", path.display())),
            Ok((listing, test)) if listing == test.expected => {}
            Ok((listing, test)) if std::env::var_os("UPDATE_FILETESTS").is_some() => {
                std::fs::write(path, test.expecting(&listing)).unwrap();
            }
            Ok((listing, test)) => {
                let difference = similar::TextDiff::from_lines(test.expected, &listing);
                failures.push(format!("{}:\n{}", path.display(), difference.unified_diff()));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(!files.is_empty());
}

#[test]
fn every_technique_has_a_file_that_fails_without_it() {
    let files = files();
    let tests: Vec<_> = files.iter().filter_map(|(_, text)| FileTest::parse(text).ok()).collect();
    let is_guarded = |&technique: &Technique| {
        let notices = |test: &FileTest| test.run(Some(technique)).ok() != test.run(None).ok();
        tests.iter().any(|test| test.fires.contains(&technique) && (!technique.is_optimisation() || notices(test)))
    };
    let unguarded: Vec<_> = Technique::iter().filter(|technique| !is_guarded(technique)).collect();
    assert_eq!(unguarded, []);
}
