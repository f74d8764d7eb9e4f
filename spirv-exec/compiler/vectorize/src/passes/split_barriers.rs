//! Afterwards, each barrier is the last instruction of a block that jumps to a block with no other predecessor.

use softwarp_ir::{Block, BlockId, Exit, Function, Id, Op};

pub fn split_at_barriers(function: &mut Function) -> bool {
    let before = function.blocks.len();
    for original in function.blocks.ids() {
        let mut block = original;
        let is_barrier = |function: &Function, value| matches!(function.op(value), Op::Barrier(_));
        while let Some(index) = function.blocks[block].body.iter().position(|&value| is_barrier(function, value)) {
            let rest = BlockId::from_index(function.blocks.len());
            let head = &mut function.blocks[block];
            let body = head.body.split_off(index + 1);
            let exit = std::mem::replace(&mut head.exit, Exit::Jump(rest));
            let exit_location = head.exit_location;
            block = function.blocks.push(Block { body, exit, exit_location });
        }
        for successor in function.blocks[block].exit.successors() {
            function.rename_predecessor(successor, original, block);
        }
    }
    function.blocks.len() > before
}

pub fn ends_in_barrier(function: &Function, block: BlockId) -> bool {
    function.blocks[block].body.last().is_some_and(|&value| matches!(function.op(value), Op::Barrier(_)))
}
