//! Lanes that resume together may have been suspended at different times, so what was uniform for each lot need not be
//! uniform for all. Afterwards, every such value crosses its suspensions through a `Vary`.
//!
//! A value needs none if it is the same whenever it is computed: if it is made while the tile is whole, since it is not
//! made again until all lanes are back together, or by arithmetic from such values.

use crate::analysis::{Liveness, Parting};
use softwarp_ir::analysis::BlockOrder;
use softwarp_ir::{Arena, BlockId, Function, Instruction, Op, Value};

pub fn vary_across_suspensions(function: &mut Function, parting: &Parting) -> bool {
    let is_unstable = unstable_values(function, &parting.blocks(function));
    let liveness = Liveness::new(function, &function.values.table(false));
    let suspended = function.blocks.ids().filter(|&block| function.suspension(block).is_some());
    let resumes: Vec<_> = suspended.flat_map(|block| function.blocks[block].exit.successors()).collect();

    let (mut copies, mut keeps) = (function.values.table(None), Vec::new());
    for &live in resumes.iter().flat_map(|&block| &liveness.live_in[block]).filter(|&&value| is_unstable[value]) {
        // A `Keep` must stay the last word of its loop.
        let value = if let Op::Keep(kept) = *function.op(live) { kept } else { live };
        keeps.extend((value != live).then_some((live, value)));
        let copy = Instruction { op: Op::Vary(value), flags: Default::default(), ..function.values[value] };
        copies[value].get_or_insert_with(|| function.values.push(copy));
    }

    // A suspension ends its block, so the value's own block may go on using the value itself.
    let homes = function.homes();
    function.for_each_use_mut(|value, user| {
        *value = copies[*value].filter(|_| homes[*value] != Some(user)).unwrap_or(*value)
    });
    for (keep, kept) in keeps {
        function.values[keep].op = Op::Keep(copies[kept].expect("it was made above"));
    }
    for block in function.blocks.ids() {
        let (phis, original) = (function.phis(block).count(), std::mem::take(&mut function.blocks[block].body));
        let mut body = original[..phis].to_vec();
        for (index, &value) in original.iter().enumerate() {
            body.extend((index >= phis).then_some(value));
            body.extend(copies[value]);
        }
        function.blocks[block].body = body;
    }
    copies.values().any(Option::is_some)
}

fn unstable_values(function: &Function, parted: &Arena<BlockId, bool>) -> Arena<Value, bool> {
    let mut is_unstable = function.values.table(false);
    for block in BlockOrder::new(function).blocks().filter(|&block| parted[block]) {
        for &value in &function.blocks[block].body {
            let op = function.op(value);
            is_unstable[value] = !op.is_arithmetic() || op.operands().iter().any(|&operand| is_unstable[operand]);
        }
    }
    is_unstable
}
