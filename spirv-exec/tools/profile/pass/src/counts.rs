//! What is counted. docs/profiling.md defines each counter.

use serde::{Deserialize, Serialize};
use std::ops::{AddAssign, Index, IndexMut};
use strum::{EnumCount, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumCount, VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Counter {
    Instructions,
    LaneInstructions,
    Branches,
    DivergentBranches,
    Barriers,
    GlobalLoadRequests,
    GlobalLoadSectors,
    GlobalLoadNeededSectors,
    GlobalStoreRequests,
    GlobalStoreSectors,
    GlobalStoreNeededSectors,
    LocalLoadRequests,
    LocalLoadBankConflicts,
    LocalStoreRequests,
    LocalStoreBankConflicts,
    ConstantLoadRequests,
    AtomicRequests,
    AtomicConflicts,
    FloatOperations,
    IntegerInstructions,
    HalfInstructions,
    FloatInstructions,
    DoubleInstructions,
    ConversionInstructions,
    MemoryInstructions,
    ControlInstructions,
    SubGroupInstructions,
}

impl Counter {
    /// Whether it counts each active lane, and not the warp.
    pub fn is_per_lane(self) -> bool {
        matches!(self, Self::LaneInstructions | Self::FloatOperations)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts([u64; Counter::COUNT]);

impl Counts {
    pub fn iter(&self) -> impl Iterator<Item = (Counter, u64)> {
        Counter::VARIANTS.iter().copied().zip(self.0)
    }
}

impl Index<Counter> for Counts {
    type Output = u64;
    fn index(&self, counter: Counter) -> &u64 {
        &self.0[counter as usize]
    }
}

impl IndexMut<Counter> for Counts {
    fn index_mut(&mut self, counter: Counter) -> &mut u64 {
        &mut self.0[counter as usize]
    }
}

impl AddAssign<&Counts> for Counts {
    fn add_assign(&mut self, other: &Counts) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, count)| *sum += count);
    }
}
