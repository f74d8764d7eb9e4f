//! Decides whether a thread may add up its atomic additions in memory of its own, and make one locked addition for each
//! sum at the end. Histograms then stop passing cache lines between cores.

use crate::analysis::Facts;
use crate::technique::Technique;
use softwarp_ir::{Access, BinaryOp, Function, Kernel, Op, Order, Space, Type, Value};

/// Sums are kept for whole blocks of memory, and a block's place among them follows from its address.
pub const TALLY_BLOCK_BYTES: i64 = 1024;
pub const TALLY_BLOCKS: i64 = 2048;
/// What the sums take at the end of the private arena. Only the blocks in use are touched.
pub const TALLY_BYTES: i64 = TALLY_BLOCKS * TALLY_BLOCK_BYTES;

/// Legal if nothing in the kernel could notice that the additions come late: they are its only atomic accesses outside
/// the group, they are relaxed, their results are unused, and no other access to such memory can follow one.
pub fn can_tally(facts: &Facts) -> bool {
    let (function, order) = (facts.function, facts.order);
    let mut callees = facts.program.kernel.functions.values().skip(1);
    if facts.id != Kernel::ENTRY
        || facts.program.is_scheduled
        || facts.analyses.has_fence
        || callees.any(has_shared_access)
    {
        return false;
    }
    // Places are a block's position, and a count of instructions in it.
    let (mut first_addition, mut last_other) = (None, (0, 0));
    for block in order.blocks() {
        let outermost_loop = order.enclosing(block).last().map(|id| (order.loops[id].first, 0));
        for (index, &value) in (1..).zip(&function.blocks[block].body) {
            let (op, place) = (function.op(value), (order.position[block], index));
            match op.access().map(|(_, access)| access) {
                Some(access) if matches!(access.space, Space::Local | Space::Private | Space::Constant) => {}
                Some(access) if is_blind_addition(facts, value, access) => {
                    first_addition.get_or_insert(outermost_loop.unwrap_or(place));
                }
                Some(access) if access.is_shared() => return false,
                None if !matches!(op, Op::Call(..) | Op::Host(..)) => {}
                _ => last_other = place,
            }
        }
    }
    first_addition.is_some_and(|first| first > last_other) && facts.allows(Technique::Tally)
}

fn has_shared_access(function: &Function) -> bool {
    function.placed().filter_map(|value| function.op(value).access()).any(|(_, access)| access.is_shared())
}

fn is_blind_addition(facts: &Facts, value: Value, access: Access) -> bool {
    matches!(facts.function.op(value), Op::Atomic { op: Some(BinaryOp::Add | BinaryOp::Sub), .. })
        && (access.space, access.order) == (Space::Global, Some(Order::Relaxed))
        && facts.function.ty(value) == Type::I32
        && !facts.general().used[value]
}
