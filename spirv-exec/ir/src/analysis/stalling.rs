//! Finds the loops that poll with plain loads, as programs for GPUs do although it is a race. Such a loop has a round that
//! writes nothing and leaves its variables as they were, so that only another's write can lead to a different one.
//! A wrong "yes" costs only time.

use super::LoopBody;
use crate::{BlockId, Op, Space, Value};
use rustc_hash::FxHashSet;

/// How many ways through a round are tried.
const MOST_WAYS: usize = 256;

pub fn may_stall(body: &LoopBody) -> bool {
    let function = body.function;
    let phis = Vec::from_iter(function.phis(body.header).map(|(phi, _)| phi));
    let counts = |&phi: &Value| {
        let next = body.next_value(phi).map(|next| function.op(next));
        next.is_some_and(|next| matches!(next, Op::Binary(..) | Op::Offset { .. }) && next.operands().contains(&phi))
    };
    if phis.iter().any(counts) {
        return false;
    }
    let round = Round { body, phis, quiet: quiet_blocks(body) };
    round.branches_on_global_memory() && round.may_keep_its_variables()
}

/// The blocks that a round can reach without a call, and without a write to other than local memory.
fn quiet_blocks(body: &LoopBody) -> FxHashSet<BlockId> {
    let function = body.function;
    let is_quiet = |&value: &Value| match function.op(value) {
        Op::Store { access, .. } => access.space == Space::Local,
        op => !matches!(op, Op::Call(..) | Op::Host(..) | Op::Atomic { .. } | Op::CompareExchange { .. }),
    };
    let (mut quiet, mut work) = (FxHashSet::default(), vec![body.header]);
    while let Some(block) = work.pop() {
        if body.has_block(block) && function.blocks[block].body.iter().all(is_quiet) && quiet.insert(block) {
            work.extend(function.blocks[block].exit.successors());
        }
    }
    quiet
}

struct Round<'a> {
    body: &'a LoopBody<'a>,
    /// The loop's variables.
    phis: Vec<Value>,
    quiet: FxHashSet<BlockId>,
}

impl Round<'_> {
    /// What the values are made from within one round.
    fn slice(&self, mut work: Vec<Value>) -> FxHashSet<Value> {
        let mut slice = FxHashSet::default();
        while let Some(value) = work.pop() {
            if self.body.defines(value) && slice.insert(value) && !self.phis.contains(&value) {
                work.extend(self.body.function.op(value).operands());
            }
        }
        slice
    }

    fn branches_on_global_memory(&self) -> bool {
        let function = self.body.function;
        let conditions = self.quiet.iter().flat_map(|&block| function.blocks[block].exit.operands()).copied().collect();
        self.slice(conditions).into_iter().any(|value| {
            matches!(function.op(value), Op::Load { access, .. } if matches!(access.space, Space::Global | Space::Generic))
        })
    }

    /// Walks back from each end of the round, with the next value of every variable, through the choices that make them.
    fn may_keep_its_variables(&self) -> bool {
        let (function, header) = (self.body.function, self.body.header);
        let latches = self.body.blocks.iter().filter(|block| self.quiet.contains(block));
        let latches = latches.filter(|&&block| function.blocks[block].exit.successors().contains(&header));
        let mut ways = Vec::from_iter(latches.map(|&latch| self.coming_from(latch, &self.phis, &self.phis)));
        for _ in 0..MOST_WAYS {
            let Some(next) = ways.pop() else { break };
            let slices = Vec::from_iter(next.iter().map(|&value| self.slice(vec![value])));
            let changing = || (0..next.len()).filter(|&index| next[index] != self.phis[index]);
            match changing().find(|&index| slices[index].contains(&self.phis[index])) {
                Some(index) => ways.extend(self.choices(next[index], &next)),
                // What is made afresh from variables that stay is the same in every round.
                None if changing().all(|a| changing().all(|b| !slices[a].contains(&self.phis[b]))) => return true,
                None => {}
            }
        }
        false
    }

    /// `values`, on each of the ways between which `choice` chooses.
    fn choices(&self, choice: Value, values: &[Value]) -> Vec<Vec<Value>> {
        let function = self.body.function;
        match *function.op(choice) {
            Op::Phi(ref incoming) => {
                let merged = self.body.phis_beside(choice);
                let sources = incoming.iter().filter(|(from, _)| self.quiet.contains(from));
                sources.map(|&(from, _)| self.coming_from(from, &merged, values)).collect()
            }
            Op::Select(condition, ..) => Vec::from_iter([true, false].map(|holds| {
                let choose = |&value: &Value| match *function.op(value) {
                    Op::Select(same, yes, no) if same == condition => [no, yes][usize::from(holds)],
                    _ => value,
                };
                values.iter().map(choose).collect()
            })),
            _ => Vec::new(),
        }
    }

    /// `values`, with those among the `merged` phis replaced by what they get from a block.
    fn coming_from(&self, block: BlockId, merged: &[Value], values: &[Value]) -> Vec<Value> {
        let input = |&value: &Value| match self.body.function.op(value) {
            Op::Phi(incoming) if merged.contains(&value) => {
                incoming.iter().find(|&&(from, _)| from == block).map_or(value, |&(_, input)| input)
            }
            _ => value,
        };
        values.iter().map(input).collect()
    }
}
