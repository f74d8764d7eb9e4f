//! Changes to the control flow that several passes need.

use crate::{Block, BlockId, Exit, Function, Op, Value};

impl Exit {
    pub fn successors_mut(&mut self) -> impl Iterator<Item = &mut BlockId> {
        let targets = match self {
            Exit::Jump(target) => [Some(target), None],
            Exit::Branch { yes, no, .. } => [Some(yes), Some(no)],
            Exit::Return(_) | Exit::Unreachable => [None, None],
        };
        targets.into_iter().flatten()
    }

    pub fn redirect(&mut self, old: BlockId, new: BlockId) {
        self.successors_mut().filter(|target| **target == old).for_each(|target| *target = new);
    }
}

impl Function {
    /// Tells the phis of `block` that what came from `old` now comes from `new`.
    pub fn rename_predecessor(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        self.map_predecessors(block, |from| if from == old { new } else { from });
    }

    /// Moves a block's instructions from this index on, and its exit, to a new block that it then jumps to.
    pub fn split_block(&mut self, block: BlockId, index: usize) -> BlockId {
        let head = &mut self.blocks[block];
        let (body, exit, exit_location) = (head.body.split_off(index), head.exit.clone(), head.exit_location);
        let rest = self.blocks.push(Block { body, exit, exit_location });
        for successor in std::mem::replace(&mut self.blocks[block].exit, Exit::Jump(rest)).successors() {
            self.rename_predecessor(successor, block, rest);
        }
        rest
    }

    fn map_predecessors(&mut self, block: BlockId, map: impl Fn(BlockId) -> BlockId) {
        for &value in &self.blocks[block].body {
            let Op::Phi(incoming) = &mut self.values[value].op else { break };
            incoming.iter_mut().for_each(|(from, _)| *from = map(*from));
        }
    }

    /// Takes out blocks that nothing else refers to, and renumbers the rest.
    pub fn remove_blocks(&mut self, removed: &[BlockId]) {
        let mut renumbered = self.blocks.table(Function::START);
        for (id, block) in self.blocks.ids().zip(std::mem::take(&mut self.blocks).values_mut()) {
            if !removed.contains(&id) {
                renumbered[id] = self.blocks.push(std::mem::take(block));
            }
        }
        for id in self.blocks.ids() {
            self.blocks[id].exit.successors_mut().for_each(|target| *target = renumbered[*target]);
            self.map_predecessors(id, |from| renumbered[from]);
        }
    }

    /// The values that are made in the blocks that `inside` accepts and used by instructions in others.
    pub fn outliving(&self, inside: impl Fn(BlockId) -> bool) -> Vec<Value> {
        let homes = self.homes();
        let outside = self.blocks.iter().filter(|&(id, _)| !inside(id)).map(|(_, block)| block);
        let operands = |block: &Block| -> Vec<Value> {
            block
                .body
                .iter()
                .flat_map(|&user| self.op(user).operands())
                .chain(block.exit.operands().iter().copied())
                .collect()
        };
        let mut values: Vec<_> =
            outside.flat_map(operands).filter(|&value| homes[value].is_some_and(&inside)).collect();
        values.sort();
        values.dedup();
        values
    }
}
