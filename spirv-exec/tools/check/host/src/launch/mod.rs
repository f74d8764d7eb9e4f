//! One launch under the checker.

mod between;
mod binding;
mod describe;
mod geometry;
mod lookup;
mod record;
mod subject;
mod thread;

pub use binding::Given;
pub use subject::Subject;

use crate::memory::Undo;
use crate::races::{Footprint, Format, History, Releases};
use crate::report::Tally;
use crate::{Checker, Finding, Past};
use binding::Binding;
use geometry::Geometry;
use parking_lot::Mutex;
use softwarp_abi::launch::Worker;
use softwarp_abi::tool::{Checks, Fault, Tool};
use softwarp_engine::{Dispatch, Error, Kernel, Range, Watch, Watcher};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use thread::Thread;

/// Keeps the shadow of local memory as aligned as any argument.
const LOCAL_SHADOW_ALIGNMENT: u64 = 128;

pub struct Target {
    checker: &'static Checker,
    subject: Arc<Subject>,
    /// What the code was made for.
    compiled: Checks,
    geometry: Geometry,
    given: Vec<(usize, Given)>,
    program_data: u64,
    serial: u64,
    /// With this launch itself.
    past: Past,
    may_overlap: bool,
}

/// What the threads of a running launch share.
struct Run<'a> {
    target: &'a Target,
    purpose: Purpose,
    /// By object.
    bindings: Vec<Binding>,
    local_bytes: u64,
    format: Format,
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
    target: &'a Target,
    /// Those that are new in this process.
    pub findings: Vec<Finding>,
    /// Whether any access was suppressed.
    pub has_strayed: bool,
    undo: Undo,
}

impl Target {
    /// `None` unless the code is the checker's. `source` is the program's OpenCL C, and `given` has the arguments that
    /// are memory objects.
    pub fn new(
        checker: &'static Checker,
        kernel: &Kernel,
        dispatch: &Dispatch,
        range: &Range,
        source: Option<&[u8]>,
        given: Vec<(usize, Given)>,
    ) -> Option<Box<Self>> {
        let Some(Tool::Check(compiled)) = dispatch.tool() else { return None };
        let serial = checker.order.next_serial();
        checker.footprints.pending.fetch_add(1, Relaxed);
        Some(Box::new(Self {
            checker,
            subject: dispatch.tool_state(|table| Subject::new(kernel, source, table)),
            compiled,
            geometry: Geometry::new(kernel, range),
            given,
            program_data: kernel.program_data().expose_provenance() as u64,
            serial,
            past: Past::of_launch(serial),
            may_overlap: false,
        }))
    }

    /// `place` adds the launches that come before this one, and its result is passed on.
    pub fn enqueue(&mut self, place: impl FnOnce(Past) -> Past) -> Past {
        self.past = place(self.past);
        self.may_overlap = self.checker.order.may_overlap() && self.checker.checks.has(Fault::DataRace);
        self.past
    }

    /// # Safety
    /// As for [`Dispatch::run`].
    pub unsafe fn run(&self, dispatch: &Dispatch, arguments: &[u64]) -> Result<(), Error> {
        // SAFETY: as the caller says.
        let (tally, _, result) = unsafe { self.execute(dispatch, arguments, Purpose::Check) };
        self.checker.journal.add(tally);
        result
    }

    /// The code must have been made for all checks, since only that tells of every write.
    ///
    /// # Safety
    /// As for [`Dispatch::run`].
    pub unsafe fn rehearse(&self, dispatch: &Dispatch, arguments: &[u64]) -> Rehearsal<'_> {
        // SAFETY: as the caller says; what is restored is what the kernel wrote. An error will come again.
        let (tally, undo) = unsafe {
            let (tally, undo, _) = self.execute(dispatch, arguments, Purpose::Rehearse);
            undo.restore();
            (tally, undo)
        };
        Rehearsal { target: self, has_strayed: tally.has_strayed, findings: self.checker.journal.add(tally), undo }
    }

    unsafe fn execute(
        &self,
        dispatch: &Dispatch,
        arguments: &[u64],
        purpose: Purpose,
    ) -> (Tally, Undo, Result<(), Error>) {
        let (table, geometry) = (&self.subject.table, &self.geometry);
        let mut run = Run {
            target: self,
            purpose,
            bindings: Vec::new(),
            local_bytes: dispatch.local_bytes(arguments),
            format: Format::new(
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
        // SAFETY: the caller vouches for the arguments.
        run.bindings = unsafe { run.bind_all(arguments) };
        let mut words = [arguments, &[run.to_local_shadow()]].concat();
        for (id, object) in table.objects.iter().enumerate().filter(|(_, object)| object.home.has_record()) {
            words.extend(run.bindings[id].record(id, object.alignment));
        }
        let ended_before = self.checker.footprints.count_ended();
        // SAFETY: as the caller says, with the words that the table asks for.
        let result = unsafe { dispatch.run_watched(&words, Some(&run)) };
        let (mut tally, footprint) = std::mem::take(run.results.get_mut());
        if run.leaves_footprint() {
            run.compare_with_other_launches(footprint, ended_before, &mut tally);
        }
        (tally, run.undo.into_inner(), result)
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        self.checker.footprints.pending.fetch_sub(1, Relaxed);
    }
}

impl Rehearsal<'_> {
    /// Whether the launch wrote this byte of global memory.
    pub fn wrote(&self, address: u64) -> bool {
        self.undo.holds(address)
    }

    /// Runs groups of the launch again, without reporting.
    ///
    /// # Safety
    /// As for [`Dispatch::run`].
    pub unsafe fn repeat(&self, dispatch: &Dispatch, arguments: &[u64]) -> Result<(), Error> {
        // SAFETY: as the caller says.
        unsafe { self.target.execute(dispatch, arguments, Purpose::Repeat) }.2
    }
}

impl Run<'_> {
    fn looks_for(&self, fault: Fault) -> bool {
        self.purpose != Purpose::Repeat && self.target.checker.checks.has(fault)
    }

    fn leaves_footprint(&self) -> bool {
        self.purpose != Purpose::Repeat && self.target.may_overlap
    }

    fn to_local_shadow(&self) -> u64 {
        self.local_bytes.next_multiple_of(LOCAL_SHADOW_ALIGNMENT)
    }
}

impl Watcher for Run<'_> {
    fn join(&self, worker: &Worker) -> Option<Box<dyn Watch + '_>> {
        Some(Box::new(Thread::new(self, worker)))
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
