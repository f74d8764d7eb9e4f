//! Control flow and dominance.

use super::{Checked, require};
use crate::*;

struct Dominators {
    /// The position in reverse postorder.
    rank: Arena<BlockId, usize>,
    parent: Arena<BlockId, BlockId>,
}

impl Dominators {
    /// One pass over the forward edges, which is exact if the graph is reducible. [`check`] then finds that out.
    fn new(function: &Function, predecessors: &Arena<BlockId, Vec<BlockId>>) -> Result<Self, String> {
        let (mut seen, mut finished) = (function.blocks.table(false), Vec::new());
        let mut work = vec![(Function::START, false)];
        while let Some((block, leaving)) = work.pop() {
            if leaving {
                finished.push(block);
            } else if !std::mem::replace(&mut seen[block], true) {
                work.push((block, true));
                work.extend(function.blocks[block].exit.successors().into_iter().map(|next| (next, false)));
            }
        }
        if let Some((block, _)) = seen.iter().find(|(_, seen)| !**seen) {
            return Err(format!("{block} cannot be reached"));
        }
        let mut tree = Self { rank: function.blocks.table(0), parent: function.blocks.table(Function::START) };
        finished.iter().rev().enumerate().for_each(|(rank, &block)| tree.rank[block] = rank);
        for &block in finished.iter().rev() {
            let forward = predecessors[block].iter().copied().filter(|&from| tree.rank[from] < tree.rank[block]);
            tree.parent[block] = forward.reduce(|a, b| tree.common(a, b)).unwrap_or(Function::START);
        }
        Ok(tree)
    }

    fn common(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let later = if self.rank[a] > self.rank[b] { &mut a } else { &mut b };
            *later = self.parent[*later];
        }
        a
    }

    fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.common(above, below) == above
    }
}

pub fn check(function: &Function) -> Checked {
    let predecessors = function.predecessors();
    let tree = Dominators::new(function, &predecessors)?;
    let mut homes = function.values.table(None);
    for (id, block) in function.blocks.iter() {
        block.body.iter().enumerate().for_each(|(index, &value)| homes[value] = Some((id, index)));
        let reducible =
            predecessors[id].iter().all(|&from| tree.rank[from] < tree.rank[id] || tree.dominates(id, from));
        require(reducible, &format!("the loop through {id} has several entries"))?;
    }
    let available = |value: Value, block: BlockId, index: usize| {
        let dominates = |(home, position)| if home == block { position < index } else { tree.dominates(home, block) };
        match function.op(value).is_leaf() || homes[value].is_some_and(dominates) {
            true => Ok(()),
            false => Err(format!("{value} does not dominate this use")),
        }
    };
    for (id, block) in function.blocks.iter() {
        let mut last_barrier = None;
        for (index, &value) in block.body.iter().enumerate() {
            match function.op(value) {
                Op::Phi(incoming) => {
                    let mut sources: Vec<_> = incoming.iter().map(|&(from, _)| from).collect();
                    sources.sort();
                    require(sources == predecessors[id], "a phi has one value for each predecessor").and_then(|()| {
                        incoming.iter().try_for_each(|&(from, value)| available(value, from, usize::MAX))
                    })
                }
                Op::Part(whole, _) => require(
                    homes[*whole].is_some_and(|(home, at)| home == id && at < index && Some(at) > last_barrier),
                    "a part follows its whole in one block, without a barrier between",
                ),
                op => {
                    last_barrier = if matches!(op, Op::Barrier(_)) { Some(index) } else { last_barrier };
                    op.operands().into_iter().try_for_each(|operand| available(operand, id, index))
                }
            }
            .map_err(|rule| format!("`{}`: {rule}", function.show(value)))?;
        }
        let exit = block.exit.operands().iter().try_for_each(|&operand| available(operand, id, usize::MAX));
        exit.map_err(|rule| format!("the exit of {id}: {rule}"))?;
    }
    Ok(())
}
