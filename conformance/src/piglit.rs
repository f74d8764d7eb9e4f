//! piglit's OpenCL tests: its own list of them, and its `PIGLIT:` result lines.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, bail};
use flate2::read::GzDecoder;
use serde::Deserialize;

use crate::case::{Case, Invocation, Output, Status, Verdict, Work};

#[derive(Deserialize)]
struct TestList {
    #[serde(rename = "Test")]
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    #[serde(rename = "@name")]
    name: String,
    option: Vec<TestOption>,
}

#[derive(Deserialize)]
struct TestOption {
    #[serde(rename = "@name")]
    name: String,
    /// A Python string, or a list of them.
    #[serde(rename = "@value")]
    value: String,
}

#[derive(Deserialize)]
struct Message {
    result: Option<String>,
    #[serde(default)]
    subtest: BTreeMap<String, String>,
}

pub fn debian_folder() -> String {
    format!("/usr/lib/{}-linux-gnu/piglit", std::env::consts::ARCH)
}

pub fn cases(folder: &Path) -> Result<Vec<Case>> {
    let path = folder.join("tests/cl.xml.gz");
    let context = || format!("cannot read piglit's list of OpenCL tests, {}", path.display());
    let file = File::open(&path).with_context(context)?;
    let list: TestList = quick_xml::de::from_reader(BufReader::new(GzDecoder::new(file))).with_context(context)?;
    let folder = folder.canonicalize()?;
    let mut cases = list.tests.iter().map(|test| case(&folder, test)).collect::<Result<Vec<_>>>()?;
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(cases)
}

fn case(folder: &Path, test: &Test) -> Result<Case> {
    let strings = |name: &str| -> Vec<&str> {
        let option = test.option.iter().find(|option| option.name == name);
        option.map(|option| option.value.split('\'').skip(1).step_by(2).collect()).unwrap_or_default()
    };
    let (program, arguments) = match (&strings("command")[..], &strings("filename")[..]) {
        ([program, arguments @ ..], _) => (*program, arguments.iter().map(|&word| word.into()).collect()),
        (_, [file]) => ("cl-program-tester", vec![folder.join(file).to_string_lossy().into_owned()]),
        _ => bail!("piglit's test `{}` has neither a command nor a file", test.name),
    };
    // Some tests name include folders relative to piglit's own.
    let invocation =
        Invocation { program: folder.join("bin").join(program), arguments, folder: Some(folder.into()), judge };
    Ok(Case { name: format!("piglit/{}", test.name.replace('@', "/").replace(' ', "-")), work: Work::Run(invocation) })
}

fn judge(output: &Output) -> Verdict {
    let lines = output.text.lines().filter_map(|line| line.split_once("PIGLIT:"));
    let messages: Vec<Message> = lines.filter_map(|(_, json)| serde_json::from_str(json).ok()).collect();
    let mut subtests = messages.iter().flat_map(|message| &message.subtest);
    if let Some((name, result)) = subtests.find(|(_, result)| !["pass", "skip"].contains(&result.as_str())) {
        return Status::Fail.because(format!("sub-test `{name}`: {result}"));
    }
    match messages.iter().rev().find_map(|message| message.result.as_deref()) {
        Some("pass") => Status::Pass.because(""),
        Some("skip") => Status::Skip.because(""),
        Some(_) => Status::Fail.because(output.first_complaint()),
        None => Status::Fail.because("it reported no result"),
    }
}
