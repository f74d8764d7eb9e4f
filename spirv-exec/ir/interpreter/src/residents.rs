//! Whose turn it is among the work-groups of a launch. A group stays resident while it waits for others, and another
//! starts each time that all of those have tried again.

use std::collections::VecDeque;

/// Why a group does not go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// Nothing that its own work-items do lets the waiting ones go on.
    Waiting,
    /// It must not go on until every group of the launch has come to one.
    GridBarrier,
    Finished,
}

/// `G` is a [`crate::Group`], with whatever its user keeps beside it.
pub struct Residents<G> {
    waiting: VecDeque<G>,
    at_grid_barrier: VecDeque<G>,
    /// How many of the waiting ones try again before another group starts.
    due: usize,
    free_slots: Vec<usize>,
}

impl<G> Default for Residents<G> {
    fn default() -> Self {
        Self { waiting: VecDeque::new(), at_grid_barrier: VecDeque::new(), due: 0, free_slots: Vec::new() }
    }
}

impl<G> Residents<G> {
    /// The group that goes on. Without one, another is to start, or else the launch is over.
    pub fn take_next(&mut self, has_unstarted: bool) -> Option<G> {
        if !has_unstarted && self.waiting.is_empty() {
            std::mem::swap(&mut self.waiting, &mut self.at_grid_barrier);
        } else if has_unstarted && self.due == 0 {
            self.due = self.waiting.len();
            return None;
        }
        self.due = self.due.saturating_sub(1);
        self.waiting.pop_front()
    }

    /// For a group that is to start: a slot that no resident one has. The first to use each is the next number.
    pub fn take_slot(&mut self) -> usize {
        self.free_slots.pop().unwrap_or(self.waiting.len() + self.at_grid_barrier.len())
    }

    pub fn put_back(&mut self, group: G, slot: usize, pause: Pause) {
        match pause {
            Pause::Waiting => self.waiting.push_back(group),
            Pause::GridBarrier => self.at_grid_barrier.push_back(group),
            Pause::Finished => self.free_slots.push(slot),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &G> {
        self.waiting.iter().chain(&self.at_grid_barrier)
    }
}
