//! Finds the tests of a built Khronos OpenCL-CTS.

mod suites;
mod verdict;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::case::{Case, Invocation, Status, Work};
use crate::options::Run;
use suites::{Kind, SUITES, Suite};

const INTEGER_TYPES: [&str; 8] = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"];
const FLOAT_TYPES: [&str; 3] = ["half", "float", "double"];

/// A test's name within its suite, and the arguments that choose it.
type Choice = (String, Vec<String>);

pub fn suite_names() -> impl Iterator<Item = &'static str> {
    SUITES.iter().map(|suite| suite.name)
}

pub fn cases(folder: &Path, options: &Run) -> Result<Vec<Case>> {
    let root = folder.canonicalize().with_context(|| format!("cannot open the CTS folder {}", folder.display()))?;
    let is_built = |suite| locate(&root, suite).is_some();
    ensure!(SUITES.iter().any(is_built), "{} has no program of the CTS, such as basic/test_basic", folder.display());
    let wanted = |suite: &&Suite| options.suite.is_empty() || options.suite.iter().any(|name| name == suite.name);
    Ok(SUITES.iter().filter(wanted).flat_map(|suite| cases_of(&root, suite, options)).collect())
}

/// Looks in a build folder, in its `test_conformance`, and in an installation, where the programs lie together.
fn locate(root: &Path, suite: &Suite) -> Option<PathBuf> {
    let program = Path::new(suite.program);
    let places = [root.join("test_conformance").join(program), root.join(program), root.join(program.file_name()?)];
    places.into_iter().find(|path| path.is_file())
}

fn cases_of(root: &Path, suite: &Suite, options: &Run) -> Vec<Case> {
    let case = |test: &str, work| Case { name: format!("cts/{}/{test}", suite.name), work };
    let Some(program) = locate(root, suite) else {
        return vec![case("all", Work::Settled(Status::Skip.because(format!("{} is not built", suite.program))))];
    };
    let choices = if suite.kind == Kind::Conversions { Ok(conversions()) } else { listed(&program) };
    match choices {
        Err(error) => vec![case("all", Work::Settled(Status::Fail.because(format!("{error:#}"))))],
        Ok(choices) => choices
            .iter()
            .filter(|(test, _)| options.full || suite.reduced_prefixes.iter().any(|prefix| test.starts_with(prefix)))
            .map(|choice| case(&choice.0, work(suite, &program, choice, options)))
            .collect(),
    }
}

fn work(suite: &Suite, program: &Path, (test, choosing): &Choice, options: &Run) -> Work {
    let reduced = if options.full { "" } else { suite.reduced };
    let fixed = suite.arguments.split_whitespace().chain(reduced.split_whitespace()).map(String::from);
    let (first, last) = match suite.kind {
        Kind::OptionsLast => (choosing, &options.cts_arguments),
        _ => (&options.cts_arguments, choosing),
    };
    let arguments = fixed.chain(first.iter().chain(last).cloned()).collect();
    let folder = program.parent().map(Path::to_path_buf);
    let invocation = Invocation { program: program.into(), arguments, folder, judge: verdict::of_harness };
    if suite.kind != Kind::Spir {
        return Work::Run(invocation);
    }
    let archive = format!("{}.zip", test.trim_end_matches("_double"));
    match program.with_file_name(&archive).is_file() {
        true => Work::Run(Invocation { folder: None, judge: verdict::of_spir, ..invocation }),
        false => Work::Settled(Status::Skip.because(format!("{archive} is missing"))),
    }
}

fn listed(program: &Path) -> Result<Vec<Choice>> {
    let output = Command::new(program).arg("--list").output().context("cannot list its tests")?;
    let text = String::from_utf8_lossy(&output.stdout);
    let names = text.lines().filter_map(|line| line.strip_prefix('\t')).map(str::trim);
    let choices: Vec<Choice> = names.map(|name| (name.into(), vec![name.into()])).collect();
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success() && !choices.is_empty(),
        "it lists no tests ({}) {}",
        output.status,
        complaint.trim()
    );
    Ok(choices)
}

/// One test for each pair of types, with all its roundings and saturations.
fn conversions() -> Vec<Choice> {
    let types = || INTEGER_TYPES.into_iter().chain(FLOAT_TYPES);
    let pair = |to: &str, from: &str| {
        let saturations: &[&str] = if FLOAT_TYPES.contains(&to) { &[""] } else { &["", "_sat"] };
        let roundings =
            |saturation| ["", "_rte", "_rtp", "_rtn", "_rtz"].map(|r| format!("{to}{saturation}{r}_{from}"));
        (format!("{to}_{from}"), saturations.iter().flat_map(roundings).collect())
    };
    types().flat_map(|to| types().map(move |from| pair(to, from))).collect()
}
