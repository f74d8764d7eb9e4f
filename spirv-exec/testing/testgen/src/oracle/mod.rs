//! An oracle that shares nothing with Softwarp: the kernel as C++, through the host's GCC without optimisation.

mod translate;

use crate::case::{BUFFERS, Buffers, CONTENTS, INPUT_BYTES, LOCAL_BYTES, MAX_ITEMS};
use crate::{Case, tool};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

const PRELUDE: &str = concat!(include_str!("language.hpp"), include_str!("launch.hpp"));
const GCC_OPTIONS: &str = "-std=c++17 -O0 -w -pipe -fsigned-char -fno-strict-aliasing -ffp-contract=off -Wno-narrowing \
    -fno-exceptions -fno-asynchronous-unwind-tables -fno-pie -no-pie -fmax-errors=3 -o oracle cases.cpp -lm";
/// That of the default device.
const SUB_GROUP_SIZE: u32 = 32;

/// One program for many cases, which share the cost of the prelude and of starting GCC.
pub struct Oracle {
    folder: TempDir,
}

/// How to ask for one case's results, for as long as its [`Oracle`] lives.
#[derive(Clone, Serialize, Deserialize)]
pub struct Question {
    folder: PathBuf,
    index: usize,
}

impl Oracle {
    pub fn compile(cases: &[Case]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("cases.cpp"), program(cases))?;
        std::fs::write(folder.path().join("contents"), CONTENTS.concat())?;
        tool::run(Command::new("gcc").args(GCC_OPTIONS.split_whitespace()).current_dir(&folder))?;
        Ok(Self { folder })
    }

    pub fn question(&self, index: usize) -> Question {
        Question { folder: self.folder.path().into(), index }
    }
}

impl Question {
    pub fn ask(&self) -> Result<Buffers> {
        let mut command = Command::new(self.folder.join("oracle"));
        let printed = tool::run(command.arg(self.folder.join("contents")).arg(self.index.to_string()))?;
        ensure!(printed.len() == buffer_bytes() - INPUT_BYTES, "the oracle printed {} bytes", printed.len());
        let (mut buffers, mut rest) = (vec![CONTENTS[0].clone()], &printed[..]);
        for (_, size) in &BUFFERS[1..] {
            buffers.extend(rest.split_off(..*size).map(Vec::from));
        }
        Ok(buffers)
    }
}

fn buffer_bytes() -> usize {
    BUFFERS.iter().map(|buffer| buffer.1).sum()
}

fn program(cases: &[Case]) -> String {
    let (mut pointers, mut start) = (String::new(), 0);
    for (_, size) in BUFFERS {
        pointers += &format!("Argument{{buffers + {start}}}, ");
        start += size;
    }
    let (mut kernels, mut launches) = (String::new(), String::new());
    for (index, case) in cases.iter().enumerate() {
        let (source, setup) = (case.source(), &case.setup);
        let (text, [p0, p1, p2]) = (translate::to_cpp(&source), setup.scalars);
        let call = format!("void call() {{ k({pointers}local_argument(), {p0}, {p1}, {p2}); }}");
        kernels += &format!("namespace case{index} {{\n{text}{call}\n}}\n");
        let sub_group_size = translate::required_sub_group_size(&source).unwrap_or(SUB_GROUP_SIZE);
        let sizes = [setup.offset, setup.global, setup.local].map(|[x, y, z]| format!("{{{x}, {y}, {z}}}"));
        launches += &format!("{{case{index}::call, {sub_group_size}, {}}},\n", sizes.join(", "));
    }
    format!(
        "enum {{ MAX_ITEMS = {MAX_ITEMS}, LOCAL_BYTES = {LOCAL_BYTES}, INPUT_BYTES = {INPUT_BYTES}, BUFFER_BYTES = {start} }};
        {PRELUDE}namespace cl {{\n{kernels}const Launch launches[] = {{\n{launches}}};\n}}\n"
    )
}
