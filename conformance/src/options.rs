//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::PossibleValuesParser;
use clap::{ArgGroup, Args, Parser, Subcommand};
use regex_lite::Regex;

use crate::{cts, piglit};

const EXAMPLES: &str = "\
Examples:
  softwarp-conformance --piglit
  softwarp-conformance --cts OpenCL-CTS/build --suite basic,api --vendors /opt/vendors
  softwarp-conformance --cts OpenCL-CTS/build --shard 2/4 --results shard2 --resume
  softwarp-conformance report shard1 shard2 shard3 shard4 --baseline baseline.toml

Exit status: 0 if no test failed outside the baseline, 1 if one did, 2 for unusable input, 130 if interrupted.";

/// Runs the Khronos OpenCL CTS and piglit's OpenCL tests on any OpenCL platform, each test in its own process.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Options {
    #[command(subcommand)]
    pub action: Option<Action>,
    #[command(flatten)]
    pub run: Run,
    /// Known failures with their reasons (TOML); only other failures fail the run
    #[arg(long, value_name = "FILE", global = true)]
    pub baseline: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Action {
    /// Total the results of several runs or shards; a test's newest result counts
    Report {
        /// Result folders of earlier runs
        #[arg(required = true, value_name = "DIR")]
        folders: Vec<PathBuf>,
        /// Also write the merged summary and JUnit XML here
        #[arg(long, value_name = "DIR")]
        results: Option<PathBuf>,
    },
}

#[derive(Args)]
#[command(group(ArgGroup::new("suites").args(["cts", "piglit"]).required(true).multiple(true)))]
pub struct Run {
    /// Run the CTS that is built or installed in this folder
    #[arg(long, value_name = "DIR")]
    pub cts: Option<PathBuf>,
    /// Run piglit, from this folder or else from Debian's package
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = piglit::debian_folder())]
    pub piglit: Option<PathBuf>,
    /// Test the platform whose .icd file is in this folder, not those that the system has registered
    #[arg(long, value_name = "DIR")]
    pub vendors: Option<PathBuf>,
    /// Only these suites of the CTS
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', requires = "cts")]
    #[arg(value_parser = PossibleValuesParser::new(cts::suite_names()))]
    pub suite: Vec<String>,
    /// Only tests whose name, such as cts/basic/hostptr, has a match of this regular expression; repeatable
    #[arg(long, value_name = "REGEX")]
    pub filter: Vec<Regex>,
    /// Leave out tests whose name has a match of this regular expression; repeatable
    #[arg(long, value_name = "REGEX")]
    pub exclude: Vec<Regex>,
    /// Only the Kth of N equal parts of the selected tests
    #[arg(long, value_name = "K/N", default_value = "1/1")]
    pub shard: Shard,
    /// Print the names of the selected tests, and run nothing
    #[arg(long)]
    pub list: bool,
    /// Run the long suites of the CTS in full, not in their reduced modes
    #[arg(long)]
    pub full: bool,
    /// Tests to run at once
    #[arg(long, short, value_name = "N", default_value = "1")]
    pub jobs: NonZeroUsize,
    /// Seconds after which a test is killed and has failed
    #[arg(long, value_name = "SECONDS", default_value = "1800", value_parser = clap::value_parser!(u64).range(1..))]
    pub timeout: u64,
    /// Where the journal, logs, summary and JUnit XML go
    #[arg(long, value_name = "DIR", default_value = "conformance-results")]
    pub results: PathBuf,
    /// Keep the results that the folder already has, and run the rest
    #[arg(long)]
    pub resume: bool,
    /// As --resume, and run its failures again
    #[arg(long)]
    pub retry: bool,
    /// More arguments for each test of the CTS, such as CL_RGBA for the image suites
    #[arg(last = true, value_name = "ARGUMENT")]
    pub cts_arguments: Vec<String>,
}

impl Run {
    pub fn wants(&self, name: &str) -> bool {
        let any_match = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(name));
        (self.filter.is_empty() || any_match(&self.filter)) && !any_match(&self.exclude)
    }
}

#[derive(Clone, Copy)]
pub struct Shard {
    /// From 0.
    index: usize,
    count: usize,
}

impl Shard {
    /// Deals the items out in turn, so that a slow suite is spread over all shards.
    pub fn select<T>(self, items: Vec<T>) -> Vec<T> {
        items.into_iter().skip(self.index).step_by(self.count).collect()
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected K/N with K from 1 to N, such as 2/4";
        let (number, count) = text.split_once('/').ok_or(EXPECTED)?;
        match (number.parse::<usize>(), count.parse()) {
            (Ok(number), Ok(count)) if (1..=count).contains(&number) => Ok(Self { index: number - 1, count }),
            _ => Err(EXPECTED),
        }
    }
}
