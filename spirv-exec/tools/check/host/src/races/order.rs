//! Which launches come before a command, by its queue, its wait list, and what the host has waited for.

use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Launches that are this far apart count as ordered.
pub const WINDOW: u64 = u128::BITS as u64;

/// A set of launches, by their serial numbers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Past {
    newest: u64,
    /// Bit `i` is the launch `newest - i`.
    bits: u128,
    /// Whether a user event is in it. What came before that is known only once it has been set.
    is_gated: bool,
}

impl Past {
    pub const USER_EVENT: Self = Self { newest: 0, bits: 0, is_gated: true };

    pub(crate) fn of_launch(serial: u64) -> Self {
        Self { newest: serial, bits: 1, is_gated: false }
    }

    pub fn with(self, other: Self) -> Self {
        let newest = self.newest.max(other.newest);
        let aligned = |past: Self| past.bits.unbounded_shl((newest - past.newest).min(WINDOW) as u32);
        Self { newest, bits: aligned(self) | aligned(other), is_gated: self.is_gated | other.is_gated }
    }

    pub(crate) fn has(self, serial: u64) -> bool {
        self.newest.checked_sub(serial).is_some_and(|age| age >= WINDOW || self.bits >> age & 1 != 0)
    }
}

#[derive(Default)]
pub struct Order {
    launches: AtomicU64,
    queues: AtomicU64,
    may_overlap: AtomicBool,
    /// What any thread of the host has seen end.
    seen: Mutex<Past>,
    /// What it had seen when it last set a user event.
    opened: Mutex<Past>,
}

impl Order {
    pub fn add_queue(&self) {
        if self.queues.fetch_add(1, Relaxed) > 0 {
            self.allow_overlap();
        }
    }

    pub fn allow_overlap(&self) {
        self.may_overlap.store(true, Relaxed);
    }

    /// Whether there has been a second queue, or one that is out of order.
    pub(crate) fn may_overlap(&self) -> bool {
        self.may_overlap.load(Relaxed)
    }

    pub(crate) fn next_serial(&self) -> u64 {
        self.launches.fetch_add(1, Relaxed) + 1
    }

    pub fn seen(&self) -> Past {
        *self.seen.lock()
    }

    /// The host has seen the end of a command with this past.
    pub fn see(&self, past: Past) {
        let mut seen = self.seen.lock();
        *seen = seen.with(Past { is_gated: false, ..past });
    }

    pub fn set_user_event(&self) {
        let mut opened = self.opened.lock();
        *opened = self.seen();
    }

    /// For a command that is starting.
    pub(crate) fn resolve(&self, past: Past) -> Past {
        if past.is_gated { past.with(*self.opened.lock()) } else { past }
    }
}

#[derive(Default)]
pub struct QueueOrder {
    /// What every later command follows.
    barrier: Past,
    pub all: Past,
}

impl QueueOrder {
    /// Gives the whole past of a new command.
    pub fn add(&mut self, awaited: Past, follows_all: bool, precedes_all: bool) -> Past {
        let past = awaited.with(if follows_all { self.all } else { self.barrier });
        self.all = self.all.with(past);
        if precedes_all {
            self.barrier = past;
        }
        past
    }
}
