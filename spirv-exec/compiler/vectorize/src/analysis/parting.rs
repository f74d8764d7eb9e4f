//! Finds where the lanes of a tile may be *parted*: some suspended at one place while others run, or are suspended at
//! another. That happens after a yield, and after barriers that a group may reach from several sites.

use softwarp_ir::analysis::{BlockOrder, Node, Position, Shapes};
use softwarp_ir::{Arena, BlockId, Function, Op, Suspension, Value};

pub struct Parting {
    /// The barriers at which only a part of the group may be, if the rest may be at another.
    split_barriers: Vec<Value>,
}

impl Parting {
    /// `None` if all live work-items of a group always stop at the same barrier. `group` has the shapes across a group.
    pub fn find(function: &Function, order: &BlockOrder, group: Option<&Shapes>) -> Option<Self> {
        let barriers = Vec::from_iter(order.blocks().filter(|&block| ends_in_barrier(function, block)));
        let others_at =
            |block: BlockId| group.map_or(&[][..], |group| &group.schedule.at(order.position[block]).waiting);
        let partial = Vec::from_iter(barriers.iter().copied().filter(|&block| !others_at(block).is_empty()));
        let mut is_split = false;
        if !partial.is_empty() {
            let predecessors = function.predecessors();
            let meets_a_barrier = reachable(function, barriers, |block| predecessors[block].clone());
            let goes_to_a_barrier = |&position: &Position| match order.nodes[position] {
                Node::Block(block) => meets_a_barrier[block],
                Node::Latch(id) => meets_a_barrier[order.loops[id].header],
                Node::End => false,
            };
            is_split = partial.iter().any(|&block| others_at(block).iter().any(goes_to_a_barrier));
        }
        let split_barriers =
            partial.iter().filter(|_| is_split).filter_map(|&block| function.suspension(block)).collect();
        (is_split || function.blocks.ids().any(|block| ends_in_yield(function, block)))
            .then_some(Self { split_barriers })
    }

    /// The blocks that follow a yield, up to the barriers at which the group is whole again.
    pub fn after_yields(&self, function: &Function) -> Arena<BlockId, bool> {
        let successors = |block: BlockId| function.blocks[block].exit.successors().to_vec();
        let resumes = function.blocks.ids().filter(|&block| ends_in_yield(function, block)).flat_map(successors);
        reachable(function, resumes.collect(), |block| {
            if ends_in_barrier(function, block) { vec![] } else { successors(block) }
        })
    }

    /// All blocks that parted lanes may run. Work-items that have passed different barriers may never be in step again.
    pub fn blocks(&self, function: &Function) -> Arena<BlockId, bool> {
        let successors = |block: BlockId| function.blocks[block].exit.successors().to_vec();
        let is_split =
            |&block: &BlockId| function.suspension(block).is_some_and(|it| self.split_barriers.contains(&it));
        let resumes = function.blocks.ids().filter(is_split).flat_map(successors);
        let after_barriers = reachable(function, resumes.collect(), successors);
        self.after_yields(function).values().zip(after_barriers.values()).map(|(&a, &b)| a || b).collect()
    }
}

pub fn ends_in_barrier(function: &Function, block: BlockId) -> bool {
    function.suspension(block).is_some_and(|value| matches!(function.op(value), Op::Barrier(_)))
}

pub fn ends_in_yield(function: &Function, block: BlockId) -> bool {
    function.suspension(block).is_some_and(|value| matches!(function.op(value), Op::Suspend(Suspension::Yield, _)))
}

/// The blocks of `work`, and those that steps of `next` lead to from them.
pub fn reachable(
    function: &Function,
    mut work: Vec<BlockId>,
    next: impl Fn(BlockId) -> Vec<BlockId>,
) -> Arena<BlockId, bool> {
    let mut reached = function.blocks.table(false);
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut reached[block], true) {
            work.extend(next(block));
        }
    }
    reached
}
