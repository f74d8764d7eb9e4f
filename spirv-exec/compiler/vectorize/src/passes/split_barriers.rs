//! Afterwards, each barrier is the last instruction of a block that jumps to a block with no other predecessor.

use softwarp_ir::{Function, Op};

pub fn split_at_barriers(function: &mut Function) -> bool {
    let before = function.blocks.len();
    for mut block in function.blocks.ids() {
        while let Some(index) =
            function.blocks[block].body.iter().position(|&it| matches!(function.op(it), Op::Barrier(_)))
        {
            block = function.split_block(block, index + 1);
        }
    }
    function.blocks.len() > before
}
