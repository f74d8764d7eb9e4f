//! A work-group: sub-groups take turns, each running until all its work-items are at a barrier or have given way.

use crate::frame::lanes;
use crate::spinning::Spinning;
use crate::{Cursor, Frame, Host, Mask, Memory, Pause, Program, WorkItem};
use softwarp_abi::launch::Service;
use softwarp_ir::*;

/// A group that keeps changing memory while it waits still gives way after this many attempts.
const RETRIES_PER_TURN: u32 = 256;

/// An access or a service that failed. The instruction stays current, and earlier lanes have done it.
#[derive(Debug, thiserror::Error)]
#[error("{message}, in work-item {:?} at `{instruction}`", item.global_id)]
pub struct Fault {
    pub message: String,
    pub item: Box<WorkItem>,
    /// In the text form.
    pub instruction: String,
    pub location: Option<LocationId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Running,
    /// The group has passed a barrier. It has `diverged` if some work-items had returned, or were at another one.
    Barrier {
        diverged: bool,
    },
    /// Other groups have their turn, as [`crate::Residents`] says.
    Paused(Pause),
}

pub struct SubGroup<'p> {
    pub(crate) program: &'p Program<'p>,
    pub(crate) items: Vec<WorkItem>,
    pub(crate) callers: Vec<Frame<'p>>,
    pub(crate) frame: Frame<'p>,
    /// Each points at a barrier.
    parked: Vec<Cursor>,
    /// Each is about to go round a loop in which it waits.
    yielded: Vec<Cursor>,
    /// Each points at a sub-group's barrier, and waits for those that have yielded.
    meeting: Vec<Cursor>,
    pub(crate) spinning: Spinning,
}

impl<'p> SubGroup<'p> {
    fn new(program: &'p Program, items: &[WorkItem], arguments: &[u64], memory: &mut dyn Memory) -> Self {
        let everyone = Mask::MAX >> (Mask::BITS as usize - items.len());
        let frame = Frame::new(program, Kernel::ENTRY, (items, everyone), memory, |index, _| arguments[index]);
        let (callers, spinning) = (Vec::new(), Spinning::default());
        let [parked, yielded, meeting] = Default::default();
        Self { program, items: items.to_vec(), callers, frame, parked, yielded, meeting, spinning }
    }

    /// By lane.
    pub fn items(&self) -> &[WorkItem] {
        &self.items
    }

    /// The innermost frame.
    pub fn frame(&self) -> &Frame<'p> {
        &self.frame
    }

    /// From the innermost to the kernel's.
    pub fn frames(&self) -> impl Iterator<Item = &Frame<'p>> {
        std::iter::once(&self.frame).chain(self.callers.iter().rev())
    }

    /// The lanes that run the next instruction: none, once all have returned, given way or come to a barrier.
    pub fn active(&self) -> Mask {
        self.frame.cursor.mask
    }

    pub fn at_barriers(&self) -> &[Cursor] {
        &self.parked
    }

    /// The work-items that have given way to others, and those that wait for them at a sub-group's barrier.
    pub fn set_aside(&self) -> impl Iterator<Item = Cursor> {
        self.yielded.iter().chain(&self.meeting).copied()
    }

    fn step(&mut self, memory: &mut dyn Memory, host: &mut dyn Host) -> Result<(), Fault> {
        self.run_instruction(memory, host)?;
        if self.active() == 0 && self.yielded.is_empty() {
            let meeting = std::mem::take(&mut self.meeting);
            self.resume(meeting, 1);
        }
        Ok(())
    }

    fn is_at_grid_barrier(&self) -> bool {
        let op = self.frame.instruction().map(|value| self.frame.function.op(value));
        matches!(op, Some(Op::Host(Service::GridBarrier, _)))
    }

    fn run_instruction(&mut self, memory: &mut dyn Memory, host: &mut dyn Host) -> Result<(), Fault> {
        let Some(value) = self.frame.instruction() else {
            self.leave_block();
            return Ok(());
        };
        match self.frame.function.op(value) {
            Op::Barrier(_) => {
                self.parked.push(self.frame.cursor);
                self.frame.advance();
            }
            Op::SubGroupBarrier(_) if self.set_aside().next().is_some() => {
                self.meeting.push(self.frame.cursor);
                self.frame.advance();
            }
            Op::Host(Service::GridBarrier, _) => self.frame.cursor.index += 1,
            Op::Call(callee, arguments) => {
                let argument = |index: usize, lane| self.frame.get(arguments[index], lane);
                let frame = Frame::new(self.program, *callee, (&self.items, self.active()), memory, argument);
                self.callers.push(std::mem::replace(&mut self.frame, frame));
            }
            _ => {
                self.execute(value, memory, host)?;
                self.frame.cursor.index += 1;
            }
        }
        Ok(())
    }

    fn leave_block(&mut self) {
        let (frame, Cursor { block, mask, .. }) = (&self.frame, self.frame.cursor);
        match frame.function.blocks[block].exit {
            Exit::Jump(target) => self.frame.send(target, mask),
            Exit::Branch { condition, yes, no } => {
                let taken = self.ballot(condition);
                self.frame.send(yes, taken);
                self.frame.send(no, mask & !taken);
            }
            ref exit @ (Exit::Return(_) | Exit::Unreachable) => {
                if let Some((call, caller)) = self.callers.last_mut().and_then(|it| Some((it.instruction()?, it))) {
                    for (index, lane) in
                        (0..frame.function.results.len()).flat_map(|i| lanes(mask).map(move |l| (i, l)))
                    {
                        caller.set(call, index, lane, exit.operands().get(index).map_or(0, |&it| frame.get(it, lane)));
                    }
                }
            }
        }
        self.take_next_turn();
        if let Some(caller) = self.callers.pop_if(|_| self.frame.cursor.mask == 0) {
            self.frame = caller;
            self.frame.cursor.index += 1;
        }
    }

    /// Sets aside the work-items that only spin. The entry has every loop that can wait.
    fn take_next_turn(&mut self) {
        loop {
            let repeats = self.frame.repeats_next();
            self.frame.advance();
            if !self.callers.is_empty() || !self.spinning.should_give_way(&self.frame, repeats) {
                return;
            }
            self.yielded.push(self.frame.cursor);
        }
    }

    /// With no work-item active, lets these go on, `skipped` instructions further.
    fn resume(&mut self, cursors: Vec<Cursor>, skipped: usize) {
        for cursor in cursors {
            self.frame.resume(Cursor { index: cursor.index + skipped, ..cursor });
        }
        self.frame.advance();
    }

    fn retry(&mut self) {
        let yielded = std::mem::take(&mut self.yielded);
        self.resume(yielded, 0);
    }

    fn pass_barrier(&mut self) {
        let parked = std::mem::take(&mut self.parked);
        self.resume(parked, 1);
    }
}

pub struct Group<'p> {
    sub_groups: Vec<SubGroup<'p>>,
    current: usize,
    slot: usize,
    retries: u32,
}

impl<'p> Group<'p> {
    pub fn new(program: &'p Program, id: [u64; 3], slot: usize, memory: &mut dyn Memory) -> Self {
        memory.select_slot(slot);
        memory.clear_slot();
        let arguments: Vec<_> = (program.kernel.entry().parameters.iter().zip(&program.launch.arguments))
            .map(|(parameter, &word)| if parameter.space == Space::Local { memory.local_argument(word) } else { word })
            .collect();
        let items: Vec<_> = program.launch.items(id).collect();
        let chunks = items.chunks(program.launch.sub_group_size as usize);
        let sub_groups = chunks.map(|items| SubGroup::new(program, items, &arguments, memory)).collect();
        Self { sub_groups, current: 0, slot, retries: 0 }
    }

    /// See [`Memory::select_slot`].
    pub fn slot(&self) -> usize {
        self.slot
    }

    pub fn sub_groups(&self) -> &[SubGroup<'p>] {
        &self.sub_groups
    }

    /// The index of the sub-group that the next step runs. None if all have finished, wait, or are at a barrier.
    pub fn current(&self) -> Option<usize> {
        (self.current..self.sub_groups.len()).chain(0..self.current).find(|&index| self.sub_groups[index].active() != 0)
    }

    /// Gives a sub-group the next turn, if it can run.
    pub fn switch_to(&mut self, index: usize) {
        self.current = index.min(self.sub_groups.len());
    }

    /// Runs one instruction of the current sub-group, or takes the group through a barrier.
    pub fn step(&mut self, memory: &mut dyn Memory, host: &mut dyn Host) -> Result<Progress, Fault> {
        memory.select_slot(self.slot);
        if let Some(index) = self.current() {
            self.current = index;
            let pauses = self.sub_groups[index].is_at_grid_barrier();
            self.sub_groups[index].step(memory, host)?;
            return Ok(if pauses { Progress::Paused(Pause::GridBarrier) } else { Progress::Running });
        }
        if self.sub_groups.iter().any(|sub_group| !sub_group.yielded.is_empty()) {
            return Ok(self.retry());
        }
        let parked = || self.sub_groups.iter().flat_map(|sub_group| &sub_group.parked);
        let Some(first) = parked().next() else { return Ok(Progress::Paused(Pause::Finished)) };
        let together = parked().filter(|cursor| (cursor.block, cursor.index) == (first.block, first.index));
        let arrived: usize = together.map(|cursor| cursor.mask.count_ones() as usize).sum();
        let diverged = arrived < self.sub_groups.iter().map(|sub_group| sub_group.items.len()).sum();
        self.sub_groups.iter_mut().for_each(SubGroup::pass_barrier);
        self.current = 0;
        Ok(Progress::Barrier { diverged })
    }

    /// Lets the work-items that have given way try again: at once, if one of the group may have helped them.
    fn retry(&mut self) -> Progress {
        let mut has_news = false;
        for sub_group in &mut self.sub_groups {
            has_news |= std::mem::take(&mut sub_group.spinning.has_told_others);
            sub_group.retry();
        }
        self.current = 0;
        self.retries = (self.retries + 1) % RETRIES_PER_TURN;
        if has_news && self.retries != 0 { Progress::Running } else { Progress::Paused(Pause::Waiting) }
    }

    pub fn run(&mut self, memory: &mut dyn Memory, host: &mut dyn Host) -> Result<Pause, Fault> {
        loop {
            if let Progress::Paused(pause) = self.step(memory, host)? {
                return Ok(pause);
            }
        }
    }
}
