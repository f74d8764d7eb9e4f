//! Runs, shows and shrinks random kernels.

use anyhow::{Context, Result, bail};
use clap::{Parser, Subcommand};
use softwarp_testgen::{Case, Judge, Worker, generate, serve, shrink};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

/// Compares compiled code with the interpreter on random OpenCL C kernels.
#[derive(Parser)]
struct Arguments {
    /// Also compares with the OpenCL platform whose name contains this, on kernels that any platform can run.
    #[arg(long, global = true, value_name = "NAME")]
    peer: Option<String>,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Checks a range of seeds, and lists those that fail.
    Run { first: u64, count: u64 },
    /// Prints a seed's case.
    Show { seed: u64 },
    /// Prints a smaller case that fails as the seed's does.
    Shrink { seed: u64 },
    /// Checks printed cases in this process, which suits a debugger.
    Check { files: Vec<PathBuf> },
    #[command(hide = true)]
    Serve,
}

fn main() -> Result<ExitCode> {
    let Arguments { peer, action } = Arguments::parse();
    let (program, peer_option) = (std::env::current_exe()?, peer.as_ref().map(|name| format!("--peer={name}")));
    let mut worker = Worker::new(move || {
        let mut command = Command::new(&program);
        command.arg("serve").args(&peer_option);
        command
    });
    let case = |seed| generate(seed, peer.is_some());
    match action {
        Action::Run { first, count } => {
            return run(&mut worker, (first..).take(count as usize).map(|seed| (seed, case(seed))));
        }
        Action::Show { seed } => print!("{}", case(seed)),
        Action::Shrink { seed } => print_shrunk(&mut worker, case(seed))?,
        Action::Serve => serve(&Judge::new(peer.as_deref())?)?,
        Action::Check { files } => {
            let judge = Judge::new(peer.as_deref())?;
            for file in files {
                let check = || judge.check(&std::fs::read_to_string(&file)?.parse()?);
                check().with_context(|| file.display().to_string())?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn run(worker: &mut Worker, cases: impl Iterator<Item = (u64, Case)>) -> Result<ExitCode> {
    let (mut passed, mut failed) = (0, 0);
    for (seed, case) in cases {
        match worker.check(&case)? {
            None => passed += 1,
            Some(problem) => {
                failed += 1;
                println!("seed {seed}: {problem}");
            }
        }
    }
    println!("{passed} passed, {failed} failed");
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print_shrunk(worker: &mut Worker, case: Case) -> Result<()> {
    let kind = |problem: &str| problem.split(':').next().map(String::from);
    let Some(mut problem) = worker.check(&case)? else { bail!("the case passes") };
    let small = shrink(case, |candidate| {
        let same = worker.check(candidate).ok().flatten().filter(|found| kind(found) == kind(&problem));
        same.map(|found| problem = found).is_some()
    });
    print!("{small}");
    eprintln!("{problem}");
    Ok(())
}
