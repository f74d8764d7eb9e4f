//! The work-items of a launch.

use softwarp_engine::{Kernel, Range};

pub struct Geometry {
    pub dimensions: u32,
    pub sub_group_size: u32,
    offset: [u64; 3],
    global: [u64; 3],
    local: [u64; 3],
}

impl Geometry {
    pub fn new(kernel: &Kernel, range: &Range) -> Self {
        let (local, sub_group_size) = (kernel.local_size(range), kernel.sub_group_size());
        Self { dimensions: range.work_dim, sub_group_size, offset: range.offset, global: range.global, local }
    }

    fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|d| self.global[d].div_ceil(self.local[d]))
    }

    pub fn group_count(&self) -> u64 {
        self.groups().iter().product()
    }

    pub fn full_group(&self) -> u64 {
        self.local.iter().product()
    }

    /// Where a group starts in the range, and its size.
    fn group(&self, index: u64) -> ([u64; 3], [u64; 3]) {
        let id = unflatten(index, self.groups());
        let start = [0, 1, 2].map(|d| id[d] * self.local[d]);
        (start, [0, 1, 2].map(|d| self.local[d].min(self.global[d].saturating_sub(start[d]))))
    }

    pub fn items_in(&self, group: u64) -> u64 {
        self.group(group).1.iter().product()
    }

    /// The global id of the work-item with this linear local id.
    pub fn item(&self, group: u64, local_id: u64) -> [u64; 3] {
        let (start, size) = self.group(group);
        let within = unflatten(local_id, size);
        [0, 1, 2].map(|d| self.offset[d] + start[d] + within[d])
    }

    pub fn group_of(&self, item: [u64; 3]) -> [u64; 3] {
        [0, 1, 2].map(|d| item[d].wrapping_sub(self.offset[d]) / self.local[d])
    }
}

fn unflatten(index: u64, [x, y, _]: [u64; 3]) -> [u64; 3] {
    [index % x, index / x % y, index / x / y]
}
