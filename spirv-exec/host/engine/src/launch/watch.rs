//! How a tool follows a launch of the code that it has instrumented.

use softwarp_abi::launch::Worker;

/// What the threads of a launch share.
pub trait Watcher: Sync {
    /// Called on each thread before it runs groups, and again for each further group that it keeps resident. A thread that gets `None` leaves the work to the others.
    fn join(&self, worker: &Worker) -> Option<Box<dyn Watch + '_>>;

    /// Whether [`Watch::begin_group`] is wanted. The code must then keep the application's groups.
    fn follows_groups(&self) -> bool;

    /// What the tool needs in the local arena, after the kernel's own.
    fn extra_local_bytes(&self) -> u64 {
        0
    }

    /// Whether what the kernel prints is dropped, as the launch will be run again.
    fn is_silent(&self) -> bool {
        false
    }
}

/// One thread's part. It is dropped when the thread has run its last group.
pub trait Watch {
    /// With the group's linear index.
    fn begin_group(&mut self, index: u64);

    fn end_group(&mut self) {}

    /// The group's first work-item is about to wait at the barrier of all groups.
    fn reach_grid_barrier(&mut self) {}

    fn leave_grid_barrier(&mut self) {}

    /// Answers [`softwarp_abi::launch::Service::Tool`].
    fn serve(&mut self, site: u32, call: Call);
}

/// The operands that a tile passes to the host, without the site.
pub struct Call {
    /// A bit for each lane that makes the call.
    pub active: u64,
    pub(crate) lanes: usize,
    pub(crate) words: *mut u64,
}

impl Call {
    /// The active lanes, in rising order.
    pub fn active_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let rest = std::iter::successors(Some(self.active), |bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
    }

    /// One row for each operand, of one zero-extended word for each lane, and the length of a row. A lane's result
    /// replaces its word in the first row.
    ///
    /// # Safety
    /// The site must have at least this many operands. There is always one row.
    pub unsafe fn rows(&mut self, operands: usize) -> (&mut [u64], usize) {
        // SAFETY: the kernel has written that many rows, and waits for the call to return.
        (unsafe { std::slice::from_raw_parts_mut(self.words, operands * self.lanes) }, self.lanes)
    }
}
