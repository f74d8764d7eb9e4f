//! What is inside a loop, and how it is entered and left.

use super::{BlockOrder, Loop, Node};
use crate::{Arena, BinaryOp, BlockId, Function, Op, Value};
use rustc_hash::FxHashSet;

/// The blocks and the values of one loop.
pub struct LoopBody<'a> {
    pub function: &'a Function,
    pub header: BlockId,
    pub blocks: Vec<BlockId>,
    order: &'a BlockOrder,
    span: &'a Loop,
    homes: &'a Arena<Value, Option<BlockId>>,
}

impl<'a> LoopBody<'a> {
    pub fn new(
        function: &'a Function,
        order: &'a BlockOrder,
        homes: &'a Arena<Value, Option<BlockId>>,
        span: &'a Loop,
    ) -> Self {
        let block = |node: &Node| if let Node::Block(block) = node { Some(*block) } else { None };
        let blocks = order.nodes[span.first..span.latch].iter().filter_map(block).collect();
        Self { function, header: span.header, blocks, order, span, homes }
    }

    pub fn has_block(&self, block: BlockId) -> bool {
        self.span.contains(self.order.position[block])
    }

    pub fn defines(&self, value: Value) -> bool {
        self.homes[value].is_some_and(|home| self.has_block(home))
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|&block| &self.function.blocks[block].body).copied()
    }

    /// The edges that leave the loop.
    pub fn exits(&self) -> impl Iterator<Item = (BlockId, BlockId)> {
        let edges =
            |&from: &BlockId| self.function.blocks[from].exit.successors().into_iter().map(move |to| (from, to));
        self.blocks.iter().flat_map(edges).filter(|&(_, to)| !self.has_block(to))
    }

    /// The edge that leaves the loop, if there is only one.
    pub fn only_exit(&self) -> Option<(BlockId, BlockId)> {
        let mut exits = self.exits();
        exits.next().filter(|_| exits.next().is_none())
    }

    /// Whether no way leads from the header back to it without passing `block`.
    pub fn is_in_every_round(&self, block: BlockId) -> bool {
        let (mut work, mut seen) = (vec![self.header], FxHashSet::from_iter([block]));
        while let Some(from) = work.pop() {
            if seen.insert(from) {
                let successors = self.function.blocks[from].exit.successors();
                if successors.contains(&self.header) {
                    return false;
                }
                work.extend(successors.into_iter().filter(|&next| self.has_block(next)));
            }
        }
        true
    }

    /// What a phi of the header gets for the next round, if that is one value.
    pub fn next_value(&self, phi: Value) -> Option<Value> {
        let Op::Phi(incoming) = self.function.op(phi) else { return None };
        let mut inputs = incoming.iter().filter(|&&(from, _)| self.has_block(from)).map(|&(_, input)| input);
        let next = inputs.next().filter(|_| self.homes[phi] == Some(self.header))?;
        inputs.all(|other| other == next).then_some(next)
    }

    /// The phis of the block that has this one.
    pub fn phis_beside(&self, phi: Value) -> Vec<Value> {
        self.homes[phi].into_iter().flat_map(|home| self.function.phis(home)).map(|(phi, _)| phi).collect()
    }

    /// The block before the loop, if there is only one.
    pub fn only_entry(&self) -> Option<BlockId> {
        let predecessors =
            self.function.blocks.iter().filter(|(_, block)| block.exit.successors().contains(&self.header));
        let mut entries = predecessors.map(|(from, _)| from).filter(|&from| !self.has_block(from));
        entries.next().filter(|_| entries.next().is_none())
    }

    /// What each round adds to a phi of the header, if that is a constant.
    pub fn step(&self, phi: Value) -> Option<i64> {
        match *self.function.op(self.next_value(phi)?) {
            Op::Binary(BinaryOp::Add, a, b) if a == phi => self.function.signed_constant(b),
            Op::Offset { base, index, scale } if base == phi => {
                self.function.signed_constant(index)?.checked_mul(scale)
            }
            _ => None,
        }
    }
}
