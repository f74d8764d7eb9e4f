//! The threads that help with launches. The launching thread posts its job on a board and starts on it at once, so it
//! never waits for a helper to wake. Helpers run on a private rayon pool; they watch the board for a moment after
//! their last job, and then go to sleep in rayon.

use crate::host;
use crate::per_process::PerProcess;
use parking_lot::{Condvar, Mutex};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

/// How long a thread watches for an event before it sleeps: about what waking it would cost.
const WATCH: Duration = Duration::from_micros(60);
const STACK_BYTES: usize = 16 << 20;
/// A chunk is this fraction of one thread's share of what is left.
const CHUNKS_PER_SHARE: u64 = 4;

pub struct Pool {
    threads: usize,
    workers: PerProcess<Option<Workers>>,
}

struct Workers {
    helpers: rayon::ThreadPool,
    board: Arc<Board>,
}

#[derive(Default)]
struct Board {
    jobs: Mutex<Vec<Posting>>,
    /// Counts the jobs ever posted, so that watching needs no lock.
    postings: AtomicUsize,
    /// Helpers that are running or about to.
    awake: AtomicUsize,
    /// Launching threads that sleep until their helpers leave.
    sleepers: AtomicUsize,
    helper_left: Condvar,
}

struct Job<'a> {
    work: &'a (dyn Fn() + Sync),
    visitors: AtomicUsize,
    /// Set once a thread finds nothing more to take.
    exhausted: AtomicBool,
}

/// A job on its launcher's stack, which stays there until it is off the board and has no visitors.
#[derive(Clone, Copy, PartialEq)]
struct Posting(*const Job<'static>);

// SAFETY: a job is `Sync`.
unsafe impl Send for Posting {}

impl Pool {
    /// The threads start when they are first needed.
    pub fn new(threads: usize) -> Self {
        Self { threads, workers: PerProcess::new() }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Calls `work` on this thread, and on the helpers that arrive before one call has returned; wakes at most
    /// `wanted` of them. Returns when all calls have.
    pub fn share(&self, wanted: usize, work: &(dyn Fn() + Sync)) {
        let wanted = wanted.min(self.threads - 1);
        if wanted == 0 {
            return work();
        }
        match &*self.workers.get(|| Workers::start(self.threads - 1)) {
            Some(workers) => workers.share(wanted, work),
            None => work(),
        }
    }
}

impl Workers {
    fn start(count: usize) -> Option<Self> {
        let builder = rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .stack_size(STACK_BYTES)
            .thread_name(|index| format!("softwarp-{index}"))
            .panic_handler(|_| log::error!("a helper thread panicked"));
        let helpers = host::without_signals(|| builder.build());
        let helpers = helpers.inspect_err(|error| log::warn!("kernels run on one thread: {error}")).ok()?;
        Some(Self { helpers, board: Arc::default() })
    }

    fn share(&self, wanted: usize, work: &(dyn Fn() + Sync)) {
        let job = Job { work, visitors: AtomicUsize::new(0), exhausted: AtomicBool::new(false) };
        let board = &self.board;
        let mut jobs = board.jobs.lock();
        jobs.push(Posting::of(&job));
        let _posted = Posted { board, job: &job };
        board.postings.fetch_add(1, SeqCst);
        let needed = (wanted * jobs.len()).min(self.helpers.current_num_threads());
        let missing = needed.saturating_sub(board.awake.fetch_max(needed, Relaxed));
        drop(jobs);
        for _ in 0..missing {
            let board = board.clone();
            self.helpers.spawn(move || board.help());
        }
        work();
    }
}

impl Posting {
    fn of(job: &Job) -> Self {
        Self(std::ptr::from_ref(job).cast())
    }
}

/// Takes a job off the board and waits for its visitors, even if the launcher's own work panics.
struct Posted<'a> {
    board: &'a Board,
    job: &'a Job<'a>,
}

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        let (board, job) = (self.board, self.job);
        board.jobs.lock().retain(|posting| *posting != Posting::of(job));
        let is_alone = || job.visitors.load(SeqCst) == 0;
        if !watch(is_alone) {
            board.sleepers.fetch_add(1, SeqCst);
            board.helper_left.wait_while(&mut board.jobs.lock(), |_| !is_alone());
            board.sleepers.fetch_sub(1, SeqCst);
        }
    }
}

/// A helper's stay with a job.
struct Visit<'a> {
    board: &'a Board,
    job: Posting,
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        // SAFETY: the job lives until its count of visitors falls, and is not touched after that.
        unsafe {
            (*self.job.0).exhausted.store(true, Relaxed);
            (*self.job.0).visitors.fetch_sub(1, SeqCst);
        }
        if self.board.sleepers.load(SeqCst) > 0 {
            let _jobs = self.board.jobs.lock();
            self.board.helper_left.notify_all();
        }
    }
}

impl Board {
    fn help(&self) {
        loop {
            let seen = self.postings.load(SeqCst);
            if let Some(visit) = self.join() {
                // SAFETY: the visit keeps the job alive.
                unsafe { ((*visit.job.0).work)() };
            } else if !watch(|| self.postings.load(Relaxed) != seen) {
                // Under the lock, a launcher either sees this helper gone or has its job seen.
                let _jobs = self.jobs.lock();
                if self.postings.load(SeqCst) == seen {
                    self.awake.fetch_sub(1, Relaxed);
                    return;
                }
            }
        }
    }

    /// Joins the unfinished job that has the fewest helpers.
    fn join(&self) -> Option<Visit<'_>> {
        let jobs = self.jobs.lock();
        // SAFETY: a job is alive while it is on the board, which is locked.
        let open = jobs.iter().map(|posting| unsafe { &*posting.0 }).filter(|job| !job.exhausted.load(Relaxed));
        let job = open.min_by_key(|job| job.visitors.load(Relaxed))?;
        job.visitors.fetch_add(1, SeqCst);
        Some(Visit { board: self, job: Posting::of(job) })
    }
}

/// Spins for at most [`WATCH`], and says whether the event came.
fn watch(has_come: impl Fn() -> bool) -> bool {
    let mut start = None;
    while !has_come() {
        if start.get_or_insert_with(Instant::now).elapsed() > WATCH {
            return false;
        }
        std::hint::spin_loop();
    }
    true
}

/// Hands out `0..total` in ascending order, in chunks that shrink as the end nears, so that threads finish together.
#[repr(align(128))]
pub struct Chunks {
    next: AtomicU64,
    total: u64,
    parts: u64,
    sizes: RangeInclusive<u64>,
}

impl Chunks {
    pub fn new(total: u64, threads: usize, sizes: RangeInclusive<u64>) -> Self {
        let parts = if threads == 1 { 1 } else { threads as u64 * CHUNKS_PER_SHARE };
        Self { next: AtomicU64::new(0), total, parts, sizes }
    }

    pub fn take(&self) -> Option<Range<u64>> {
        let end = |start: u64| {
            let left = self.total - start;
            start + (left / self.parts).max(*self.sizes.start()).min(*self.sizes.end()).min(left)
        };
        let start = self.next.fetch_update(Relaxed, Relaxed, |start| (start < self.total).then(|| end(start))).ok()?;
        Some(start..end(start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;

    #[test]
    fn chunks_ascend_shrink_and_cover_everything() {
        let chunks = Chunks::new(1000, 2, 3..=100);
        let taken: Vec<_> = std::iter::from_fn(|| chunks.take()).collect();
        assert!(taken.iter().cloned().flatten().eq(0..1000));
        assert!(taken.is_sorted_by_key(|chunk| std::cmp::Reverse(chunk.end - chunk.start)));
        assert_eq!(taken[0], 0..100);
    }

    #[test]
    fn every_thread_joins_whether_hot_or_asleep() {
        let pool = Pool::new(4);
        for pause in [0, 0, 2000, 50, 60, 70] {
            let (meeting, arrived) = (Barrier::new(4), AtomicUsize::new(0));
            pool.share(usize::MAX, &|| {
                arrived.fetch_add(1, Relaxed);
                meeting.wait();
            });
            assert_eq!(arrived.into_inner(), 4);
            std::thread::sleep(Duration::from_micros(pause));
        }
    }

    #[test]
    fn jobs_of_many_threads_are_each_done_once() {
        let pool = Pool::new(3);
        let launch = || {
            for total in 0..500 {
                let (chunks, sum) = (Chunks::new(total, 3, 1..=u64::MAX), AtomicU64::new(0));
                pool.share(2, &|| {
                    while let Some(chunk) = chunks.take() {
                        sum.fetch_add(chunk.sum(), Relaxed);
                    }
                });
                assert_eq!(sum.into_inner(), (0..total).sum::<u64>());
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(launch))));
    }
}
