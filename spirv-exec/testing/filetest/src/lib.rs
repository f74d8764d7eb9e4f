//! A file test is a kernel in the IR's text form, with what one stage of the compiler should make of it:
//!
//! ```text
//! ; What the test is about.
//! test plan isa=avx2 width=8
//! fires load-dense
//! spares gather
//! function f0 ...
//! ---
//! the stage's listing
//! ```
//!
//! `docs/contributing/vectorizer.md` has the stages and the options. `fires` and `spares` name techniques that must and must
//! not be used. They are written by hand, so that an update of the listing cannot quietly lose the point of a test.

mod excerpt;
mod options;

use anyhow::{Context, Result, bail, ensure};
use options::TestOptions;
use softwarp_ir::Kernel;
use softwarp_vectorize::{Listings, Options, Technique, vectorize};

const DIVIDER: &str = "---\n";

pub struct FileTest<'a> {
    /// All that precedes the divider.
    input: &'a str,
    pub expected: &'a str,
    stage: &'a str,
    options: TestOptions,
    pub fires: Vec<Technique>,
    spares: Vec<Technique>,
    kernel: Kernel,
}

impl<'a> FileTest<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let (input, expected) = text.split_once(DIVIDER).unwrap_or((text, ""));
        let (mut command, mut fires, mut spares, mut kernel) = (None, Vec::new(), Vec::new(), String::new());
        let techniques = |names: &str| -> Result<Vec<Technique>> {
            names.split(' ').map(|name| name.parse().with_context(|| format!("`{name}`"))).collect()
        };
        for line in input.lines() {
            match line.split_once(' ').unwrap_or((line, "")) {
                (";", _) => {}
                ("test", rest) => command = Some(rest),
                ("fires", names) => fires = techniques(names)?,
                ("spares", names) => spares = techniques(names)?,
                _ => kernel += line,
            }
            // The parser's errors then have the file's line numbers.
            kernel.push('\n');
        }
        let mut words = command.context("there is no `test` line")?.split(' ');
        let stage = words.next().unwrap_or_default();
        Ok(Self { input, expected, stage, options: TestOptions::parse(words)?, fires, spares, kernel: kernel.parse()? })
    }

    /// Gives the listing, perhaps as it is without one optimisation.
    pub fn run(&self, disabled: Option<Technique>) -> Result<String> {
        let (mut kernel, variant) = (self.kernel.clone(), &self.options.variant);
        softwarp_ir::verify(&kernel)?;
        if let Some(table) = self.options.instrument(self.stage, &mut kernel) {
            softwarp_ir::verify(&kernel)?;
            return Ok(format!("{kernel}{table}"));
        }
        let options = Options { disabled, constraints: self.options.constraints, ..Options::new(variant) };
        let mut listings = Listings::new(true);
        let statistics = vectorize(kernel, &options, &mut listings)?.statistics;
        for (technique, count) in statistics.into_iter().filter(|_| disabled.is_none()) {
            ensure!(count > 0 || !self.fires.contains(&technique), "{technique} did not fire");
            ensure!(count == 0 || !self.spares.contains(&technique), "{technique} fired");
        }
        let (stage, parts) = self.stage.split_once(':').unwrap_or((self.stage, ""));
        let Some((_, listing)) = listings.into_vec().into_iter().find(|(name, _)| name == stage) else {
            bail!("the kernel did not go through `{stage}`");
        };
        Ok(match stage {
            "lowered" => excerpt::of_lowered(&listing, parts),
            _ if listing.is_empty() => "unchanged\n".into(),
            _ => listing,
        })
    }

    /// The file's text with another expectation.
    pub fn expecting(&self, listing: &str) -> String {
        format!("{}{DIVIDER}{listing}", self.input)
    }
}
