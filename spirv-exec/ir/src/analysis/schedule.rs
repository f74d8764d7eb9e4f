//! Decides how a vector of work-items moves through a function: it always goes on at the earliest node where some of
//! them may be waiting. Uniform branches stay branches. This follows Moll and Hack, "Partial Control-Flow
//! Linearization" (2018), with a fixed point over back edges, so that it may also start in the middle of a loop.

use super::{BlockOrder, LoopId, Node, Position};
use crate::{Arena, BlockId, Function};
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeSet;

/// A node that the vector visits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stop {
    /// The other nodes where work-items may be waiting, in order. If there are none, all are here.
    pub waiting: Vec<Position>,
    /// Whether the vector may come here without knowing that anyone is waiting.
    unsure: bool,
}

impl Stop {
    /// Whether the vector may get here with no work-item.
    pub fn may_be_idle(&self) -> bool {
        self.unsure && !self.waiting.is_empty()
    }

    /// Where the vector goes after sending its work-items to `targets`.
    pub fn next(&self, targets: &[Position]) -> Position {
        targets.iter().chain(self.waiting.first()).copied().min().expect("work-items are somewhere")
    }

    /// Whether work-items that go to `target` may meet others there.
    pub fn joins_at(&self, target: Position) -> bool {
        self.waiting.binary_search(&target).is_ok()
    }
}

pub struct Schedule {
    /// By position; `None` where the vector never gets.
    pub stops: Vec<Option<Stop>>,
}

impl Schedule {
    /// A run begins at one of `starts`. `divergent` marks the blocks whose branch may send work-items both ways, and those
    /// that `ends` accepts end the run.
    pub fn new(
        function: &Function,
        order: &BlockOrder,
        divergent: &Arena<BlockId, bool>,
        starts: &[BlockId],
        ends: impl Fn(BlockId) -> bool,
    ) -> Self {
        let mut schedule = Self { stops: vec![None; order.nodes.len()] };
        let mut work = BTreeSet::from_iter(starts.iter().map(|&start| order.position[start]));
        work.iter().for_each(|&start| schedule.stops[start] = Some(Stop::default()));
        while let Some(position) = work.pop_first() {
            let stop = schedule.stops[position].clone().unwrap_or_default();
            let mut leave = |targets: &[Position]| work.extend(schedule.arrive(&stop, targets));
            match order.nodes[position] {
                Node::End => continue,
                Node::Latch(id) => leave(&[order.loops[id].first]),
                Node::Block(block) if ends(block) => leave(&[order.end()]),
                Node::Block(block) if divergent[block] => leave(&destinations(function, order, block)),
                Node::Block(block) => destinations(function, order, block).chunks(1).for_each(&mut leave),
            }
            if stop.may_be_idle() {
                leave(&[]);
            }
        }
        schedule
    }

    /// Follows one way out of `from`. Gives the node reached, if that told us something new about it.
    fn arrive(&mut self, from: &Stop, targets: &[Position]) -> Option<Position> {
        let next = from.next(targets);
        let mut stop = self.stops[next].clone().unwrap_or_default();
        stop.waiting.extend(from.waiting.iter().chain(targets).filter(|&&position| position != next));
        stop.waiting.sort();
        stop.waiting.dedup();
        stop.unsure |= targets != [next];
        let changed = self.stops[next].as_ref() != Some(&stop);
        self.stops[next] = Some(stop);
        changed.then_some(next)
    }

    pub fn at(&self, position: Position) -> &Stop {
        self.stops[position].as_ref().expect("the vector gets here")
    }

    /// For each loop, whether some work-items may leave it while others stay.
    pub fn divergent_loops(
        &self,
        function: &Function,
        order: &BlockOrder,
        divergent: &Arena<BlockId, bool>,
    ) -> Vec<bool> {
        let mut result = vec![false; order.loops.len()];
        for block in order.blocks() {
            let Some(stop) = &self.stops[order.position[block]] else { continue };
            let others = if divergent[block] { destinations(function, order, block) } else { smallvec![] };
            let stays = |id: LoopId| others.iter().chain(stop.waiting.first()).any(|&p| order.loops[id].contains(p));
            for successor in function.blocks[block].exit.successors() {
                order.loops_left(block, successor).for_each(|id| result[id] |= stays(id));
            }
        }
        result
    }
}

fn destinations(function: &Function, order: &BlockOrder, block: BlockId) -> SmallVec<[Position; 2]> {
    let successors = function.blocks[block].exit.successors();
    match successors.is_empty() {
        true => smallvec![order.end()],
        false => successors.into_iter().map(|successor| order.destination(block, successor)).collect(),
    }
}
