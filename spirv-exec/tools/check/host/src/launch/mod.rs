//! One launch under the checker.

mod between;
mod binding;
mod describe;
mod geometry;
mod lookup;
mod record;
mod subject;
mod thread;

pub use subject::CheckedKernel;

use crate::memory::Undo;
use crate::races::{Footprint, History, Position, Releases, StampFormat};
use crate::report::Tally;
use crate::{Checker, Finding};
use binding::Binding;
use geometry::Geometry;
use parking_lot::Mutex;
use softwarp_abi::launch::Worker;
use softwarp_abi::tool::{Checks, Fault, Tool};
use softwarp_engine::{Dispatch, Error, Watch, Watcher};
use softwarp_runtime::Launch;
use std::sync::Arc;
use thread::CheckerThread;

/// Keeps the shadow of local memory as aligned as any argument.
const LOCAL_SHADOW_ALIGNMENT: u64 = 128;

pub struct CheckedLaunch<'a> {
    checker: &'a Checker,
    launch: &'a Launch,
    subject: Arc<CheckedKernel>,
    /// What the code was made for.
    compiled: Checks,
    geometry: Geometry,
    program_data: u64,
    position: Position,
}

/// What the threads of a running launch share.
struct Run<'a> {
    target: &'a CheckedLaunch<'a>,
    purpose: Purpose,
    /// By object.
    bindings: Vec<Binding>,
    local_bytes: u64,
    format: StampFormat,
    history: History,
    releases: Releases,
    undo: Mutex<Undo>,
    results: Mutex<(Tally, Footprint)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Check,
    /// Checks, prints nothing, and can be undone.
    Rehearse,
    /// Only suppresses the accesses that are out of bounds.
    Repeat,
}

/// A launch that has been checked and undone.
pub struct Rehearsal<'a> {
    target: &'a CheckedLaunch<'a>,
    /// Those that are new in this process.
    pub findings: Vec<Finding>,
    /// Whether any access was suppressed.
    pub has_strayed: bool,
    undo: Undo,
}

impl<'a> CheckedLaunch<'a> {
    /// `None` unless the code is the checker's.
    pub(crate) fn new(checker: &'a Checker, launch: &'a Launch, position: Position) -> Option<Self> {
        let (dispatch, kernel) = (launch.dispatch(), launch.dispatch().kernel());
        let Some(Tool::Check(compiled)) = dispatch.tool() else { return None };
        Some(Self {
            checker,
            launch,
            subject: dispatch.tool_state(|table| CheckedKernel::new(&kernel, table)),
            compiled,
            geometry: Geometry::new(&kernel, dispatch.range()),
            program_data: kernel.program_data().expose_provenance() as u64,
            position,
        })
    }

    pub(crate) fn run(&self) -> Result<(), Error> {
        let (tally, _, result) = self.execute(self.launch.dispatch(), Purpose::Check);
        self.checker.journal.add(tally);
        result
    }

    /// The code must have been made for all checks, since only that tells of every write.
    pub fn rehearse(&self) -> Rehearsal<'_> {
        // An error will come again.
        let (tally, undo, _) = self.execute(self.launch.dispatch(), Purpose::Rehearse);
        // SAFETY: what is restored is what the kernel wrote.
        unsafe { undo.restore() };
        Rehearsal { target: self, has_strayed: tally.has_strayed, findings: self.checker.journal.add(tally), undo }
    }

    /// `dispatch` is the launch's own, or some of its groups.
    fn execute(&self, dispatch: &Dispatch, purpose: Purpose) -> (Tally, Undo, Result<(), Error>) {
        let (table, geometry, arguments) = (&self.subject.table, &self.geometry, self.launch.words());
        let mut run = Run {
            target: self,
            purpose,
            bindings: Vec::new(),
            local_bytes: dispatch.local_bytes(arguments),
            format: StampFormat::new(
                table.sites.len(),
                geometry.full_group(),
                geometry.sub_group_size,
                geometry.group_count(),
            ),
            history: History::default(),
            releases: Releases::default(),
            undo: Mutex::default(),
            results: Mutex::default(),
        };
        // SAFETY: a launch's words are of their parameters' kinds.
        run.bindings = unsafe { run.bind_all(arguments) };
        let mut words = [arguments, &[run.to_local_shadow()]].concat();
        for (id, object) in table.objects.iter().enumerate().filter(|(_, object)| object.home.has_record()) {
            words.extend(run.bindings[id].record(id, object.alignment));
        }
        let ended_before = self.checker.footprints.count_ended();
        // SAFETY: these are the launch's words, then those that the table asks for.
        let result = unsafe { dispatch.run_watched(&words, Some(&run)) };
        let (mut tally, footprint) = std::mem::take(run.results.get_mut());
        if run.leaves_footprint() {
            run.compare_with_other_launches(footprint, ended_before, &mut tally);
        }
        (tally, run.undo.into_inner(), result)
    }
}

impl Rehearsal<'_> {
    /// Whether the launch wrote this byte of global memory.
    pub fn wrote(&self, address: u64) -> bool {
        self.undo.holds(address)
    }

    /// Runs groups of the launch again, by linear index, without reporting.
    pub fn repeat(&self, groups: std::ops::Range<u64>) -> Result<(), Error> {
        let (.., result) = self.target.execute(&self.target.launch.dispatch().only_groups(groups), Purpose::Repeat);
        result
    }
}

impl Run<'_> {
    fn looks_for(&self, fault: Fault) -> bool {
        self.purpose != Purpose::Repeat && self.target.checker.checks.has(fault)
    }

    fn leaves_footprint(&self) -> bool {
        self.target.position.may_overlap && self.looks_for(Fault::DataRace)
    }

    fn to_local_shadow(&self) -> u64 {
        self.local_bytes.next_multiple_of(LOCAL_SHADOW_ALIGNMENT)
    }
}

impl Watcher for Run<'_> {
    fn join(&self, worker: &Worker) -> Option<Box<dyn Watch + '_>> {
        Some(Box::new(CheckerThread::new(self, worker)))
    }

    fn follows_groups(&self) -> bool {
        self.target.compiled.follows_groups()
    }

    fn extra_local_bytes(&self) -> u64 {
        if self.target.subject.table.shadows_local { self.to_local_shadow() + LOCAL_SHADOW_ALIGNMENT } else { 0 }
    }

    fn is_silent(&self) -> bool {
        self.purpose == Purpose::Rehearse
    }
}
