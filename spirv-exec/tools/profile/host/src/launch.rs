//! One launch under the profiler.

use crate::record::{Subject, Totals, Trace, Writer};
use crate::thread::Thread;
use parking_lot::Mutex;
use softwarp_abi::launch::Worker;
use softwarp_abi::tool::Tool;
use softwarp_engine::{Dispatch, Error, Kernel, Range, Watch, Watcher};
use softwarp_profiler_pass::{GROUP_SHIFT, SECTOR_BYTES, Site, Table};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

/// How many warps are traced unless the user chooses.
const SAMPLED_WARPS: u64 = 8;

/// What is kept with a kernel's code.
struct Account {
    subject: Subject,
    folder: PathBuf,
    chosen_warps: Vec<u64>,
    ledger: Mutex<Option<Ledger>>,
}

/// One process's part of an account. A forked child starts its own.
struct Ledger {
    process: u32,
    totals: Totals,
    writer: Writer,
    has_failed: bool,
}

pub struct Target {
    account: Arc<Account>,
    groups: [u64; 3],
    warps_in_group: u64,
    skews: Vec<(u32, u64)>,
}

/// What the threads of a running launch share.
pub(crate) struct Run<'a> {
    pub table: &'a Table,
    /// The keys of the traced warps, in rising order.
    pub traced: Vec<u64>,
    pub traces: Vec<Mutex<Trace>>,
    pub totals: Mutex<Totals>,
    skews: &'a [(u32, u64)],
}

impl Target {
    /// `None` unless the code is the profiler's. `source` is the program's OpenCL C. `buffers` has, by argument
    /// index, the start of each whole buffer: a GPU would align it, even if the application's memory is not aligned.
    pub fn new(
        kernel: &Kernel,
        dispatch: &Dispatch,
        range: &Range,
        source: Option<&[u8]>,
        buffers: impl Iterator<Item = (usize, usize)>,
    ) -> Option<Box<Self>> {
        let Some(Tool::Profile { .. }) = dispatch.tool() else { return None };
        let account = dispatch.tool_state(|table| {
            let settings = kernel.engine().settings();
            let folder = settings.profile.clone().unwrap_or_default();
            let subject = Subject {
                name: kernel.info().name.clone(),
                source: source.map(|text| String::from_utf8_lossy(text).into_owned()),
                table: postcard::from_bytes(table).expect("the profiler's pass wrote it"),
            };
            let folder = std::path::absolute(&folder).unwrap_or(folder);
            Account { subject, folder, chosen_warps: settings.warps.clone(), ledger: Mutex::default() }
        });
        let local = kernel.local_size(range);
        Some(Box::new(Self {
            groups: [0, 1, 2].map(|d| range.global[d].div_ceil(local[d])),
            warps_in_group: local.iter().product::<u64>().div_ceil(account.subject.table.warp.into()),
            skews: buffers.map(|(index, start)| (index as u32, start as u64 % SECTOR_BYTES)).collect(),
            account,
        }))
    }

    /// # Safety
    /// As for [`Dispatch::run`].
    pub unsafe fn run(&self, dispatch: &Dispatch, arguments: &[u64]) -> Result<(), Error> {
        let (account, table) = (&self.account, &self.account.subject.table);
        let warps = if account.open() { self.warps_to_trace() } else { Vec::new() };
        let key = |warp: &u64| (warp / self.warps_in_group) << GROUP_SHIFT | (warp % self.warps_in_group);
        let run = Run {
            table,
            traced: warps.iter().map(key).collect(),
            traces: warps.iter().map(|&warp| Mutex::new(self.empty_trace(warp))).collect(),
            totals: Mutex::new(Totals { launches: 1, ..Totals::new(table) }),
            skews: &self.skews,
        };
        // SAFETY: as the caller says.
        let result = unsafe { dispatch.run_watched(arguments, Some(&run)) };
        let traces = run.traces.into_iter().map(Mutex::into_inner).filter(|trace| !trace.steps.is_empty());
        account.add(&run.totals.into_inner(), &traces.collect::<Vec<_>>());
        result
    }

    fn warps_to_trace(&self) -> Vec<u64> {
        let count = self.groups.iter().product::<u64>() * self.warps_in_group;
        let mut warps = self.account.chosen_warps.clone();
        if warps.is_empty() {
            warps.extend((0..SAMPLED_WARPS).map(|sample| count.saturating_sub(1) * sample / (SAMPLED_WARPS - 1)));
        }
        warps.retain(|&warp| warp < count);
        warps.sort();
        warps.dedup();
        warps
    }

    fn empty_trace(&self, warp: u64) -> Trace {
        let (group, [x, y, _]) = (warp / self.warps_in_group, self.groups);
        let (group, index_in_group) = ([group % x, group / x % y, group / x / y], warp % self.warps_in_group);
        Trace { warp, group, index_in_group, ..Trace::default() }
    }
}

impl Account {
    /// Says whether this is the process's first launch of the code.
    fn open(&self) -> bool {
        let (mut ledger, process) = (self.ledger.lock(), std::process::id());
        let is_first = ledger.as_ref().is_none_or(|ledger| ledger.process != process);
        if is_first {
            let (totals, writer) = (Totals::new(&self.subject.table), Writer::new(&self.folder));
            *ledger = Some(Ledger { process, totals, writer, has_failed: false });
        }
        is_first
    }

    fn add(&self, totals: &Totals, traces: &[Trace]) {
        let Some(ledger) = &mut *self.ledger.lock() else { return };
        ledger.totals.add(totals);
        if let Err(error) = ledger.writer.write(&self.subject, traces, &ledger.totals)
            && !std::mem::replace(&mut ledger.has_failed, true)
        {
            let _ = writeln!(std::io::stderr(), "softwarp: cannot write {}: {error}", ledger.writer.path.display());
        }
    }
}

impl Run<'_> {
    /// How far the site's buffer is from the start of a sector.
    pub fn skew(&self, site: &Site) -> u64 {
        self.skews.iter().find(|&&(argument, _)| Some(argument) == site.argument).map_or(0, |&(_, skew)| skew)
    }
}

impl Watcher for Run<'_> {
    fn join(&self, worker: &Worker) -> Option<Box<dyn Watch + '_>> {
        Some(Box::new(Thread::new(self, worker)))
    }

    fn follows_groups(&self) -> bool {
        false
    }
}
