//! Checks many cases on several threads, and counts what they reach.

use crate::oracle::Oracle;
use crate::worker::Verdict;
use crate::{Case, Reference, Worker};
use anyhow::Result;
use std::collections::BTreeMap;
use std::ops::Range;
use std::process::Command;
use std::sync::{Mutex, mpsc};

/// The most cases that share one run of GCC.
const BATCH: u64 = 100;

pub struct Campaign<'a> {
    /// A program that calls [`crate::serve`].
    pub worker: &'a (dyn Fn() -> Command + Sync),
    /// Whether the interpreter must agree too.
    pub interprets: bool,
    pub jobs: u64,
}

#[derive(Default)]
pub struct Totals {
    pub passed: u64,
    pub failed: u64,
    /// How many of the cases that passed reached each thing.
    pub reached: BTreeMap<String, u64>,
}

impl Campaign<'_> {
    /// `report` hears of each case as soon as it is checked.
    pub fn run(
        &self,
        numbers: Range<u64>,
        case: &(dyn Fn(u64) -> Case + Sync),
        mut report: impl FnMut(u64, &Verdict, &Totals),
    ) -> Result<Totals> {
        let size = (numbers.end - numbers.start).div_ceil(self.jobs).clamp(1, BATCH);
        let batches = numbers.clone().step_by(size as usize).map(|first| first..numbers.end.min(first + size));
        let (batches, (sender, verdicts)) = (&Mutex::new(batches), mpsc::channel());
        let work = move || -> Result<()> {
            let mut worker = Worker::new(self.worker);
            for batch in std::iter::from_fn(|| batches.lock().ok()?.next()) {
                let cases: Vec<_> = batch.clone().map(case).collect();
                self.check(&mut worker, &cases, &mut |index, verdict| {
                    sender.send((batch.start + index as u64, verdict)).expect("the receiver outlives the threads")
                })?;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = std::iter::repeat_n(work, self.jobs as usize).map(|work| scope.spawn(work)).collect();
            let mut totals = Totals::default();
            for (number, verdict) in &verdicts {
                totals.add(&verdict);
                report(number, &verdict, &totals);
            }
            threads.into_iter().try_for_each(|thread| thread.join().expect("a job does not panic"))?;
            Ok(totals)
        })
    }

    pub fn check_one(&self, worker: &mut Worker, case: &Case) -> Result<Verdict> {
        match Oracle::compile(std::slice::from_ref(case)) {
            Ok(oracle) => worker.check(case, self.reference(&oracle, 0)),
            Err(error) => Ok(Err(format!("oracle: {error:#}"))),
        }
    }

    fn reference(&self, oracle: &Oracle, index: usize) -> Reference {
        Reference { gcc: oracle.question(index), interprets: self.interprets }
    }

    /// If GCC refuses the batch, each case gets a run of its own, so that the right one is blamed.
    fn check(&self, worker: &mut Worker, cases: &[Case], report: &mut dyn FnMut(usize, Verdict)) -> Result<()> {
        let oracle = Oracle::compile(cases).ok();
        for (index, case) in cases.iter().enumerate() {
            let verdict = match &oracle {
                Some(oracle) => worker.check(case, self.reference(oracle, index))?,
                None => self.check_one(worker, case)?,
            };
            report(index, verdict);
        }
        Ok(())
    }
}

impl Totals {
    fn add(&mut self, verdict: &Verdict) {
        let Ok(coverage) = verdict else { return self.failed += 1 };
        self.passed += 1;
        for (name, &is_reached) in coverage {
            *self.reached.entry(name.clone()).or_default() += u64::from(is_reached);
        }
    }
}
