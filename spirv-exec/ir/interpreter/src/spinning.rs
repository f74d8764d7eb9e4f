//! Tells when work-items spin: they go round a loop that reads what others write, and get nowhere.
//!
//! Giving way breaks a sub-group's lockstep, so it takes proof: a round that left the same work-items with the same
//! registers and the same memory. A loop that counts its attempts never gives that, and has a limit instead.

use crate::{Frame, Mask};
use softwarp_ir::{BlockId, Op, Space};
use std::collections::BTreeMap;

/// The rounds for which work-items stay in step in a loop that polls, and those between their turns from then on.
const ROUNDS_IN_STEP: u64 = 4096;
const ROUNDS_PER_TURN: u64 = 8;

/// What a sub-group has done so far.
#[derive(Default)]
pub(crate) struct Spinning {
    /// Volatile and atomic reads, and fences.
    polls: u64,
    /// A loop may also wait through a plain read of global memory, but it then takes the proof.
    has_read_global: bool,
    /// Writes that made a difference.
    changes: u64,
    /// Whether one of those was outside private memory, since the group last asked.
    pub has_told_others: bool,
    /// By header.
    loops: BTreeMap<BlockId, Loop>,
}

#[derive(Default)]
struct Loop {
    /// Those in which it polled.
    rounds: u64,
    polls: u64,
    last: State,
}

/// At the start of a round.
#[derive(Default, PartialEq)]
struct State {
    mask: Mask,
    changes: u64,
    phis: Vec<u64>,
}

impl Spinning {
    pub fn note(&mut self, op: &Op) {
        let is_shared = op.access().is_some_and(|(_, access)| access.is_shared());
        let reads_shared = is_shared && !matches!(op, Op::Store { .. });
        self.polls += u64::from(reads_shared || matches!(op, Op::Fence(_)));
        self.has_read_global |=
            matches!(op, Op::Load { access, .. } if access.space != Space::Private && access.space != Space::Local);
    }

    /// Whether changes to memory are of interest yet.
    pub fn is_watching(&self) -> bool {
        self.polls > 0 || self.has_read_global
    }

    pub fn note_change(&mut self, space: Space) {
        self.changes += 1;
        self.has_told_others |= space != Space::Private;
    }

    /// About the work-items that have just come to a block, by a back edge if it `repeats`.
    pub fn should_give_way(&mut self, frame: &Frame, repeats: bool) -> bool {
        let (block, mask) = (frame.cursor.block, frame.cursor.mask);
        if !self.is_watching() || mask == 0 {
            return false;
        }
        if !repeats {
            self.loops.remove(&block);
            return false;
        }
        let known = self.loops.entry(block).or_default();
        let has_polled = std::mem::replace(&mut known.polls, self.polls) != self.polls;
        let state = State { mask, changes: self.changes, phis: frame.phi_values() };
        let is_futile = std::mem::replace(&mut known.last, state) == known.last;
        known.rounds += u64::from(has_polled);
        is_futile || (has_polled && known.rounds >= ROUNDS_IN_STEP && known.rounds.is_multiple_of(ROUNDS_PER_TURN))
    }
}
