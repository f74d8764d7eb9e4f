//! Lets the lanes of a sub-group meet inside a recursion. Lanes that have made different calls come to a sub-group
//! function in different rounds of the loop, so each goes back to the header there, until no other is behind it.

use super::demote::write;
use crate::link::CallGraph;
use crate::prepare::{primitives, warps};
use softwarp_llvm::{Block, Builder, IntPredicate, Value};

/// The place before a call that looks at other lanes.
pub struct Meeting<'m> {
    before: Block<'m>,
    after: Block<'m>,
}

/// Splits a recursive function at its meetings. Those that the whole sub-group attends come last, so that they wait
/// for the others too.
pub fn split_at_meetings(function: Value<'_>) -> Vec<Meeting<'_>> {
    let graph = CallGraph::new([function]);
    let looks_at_lanes = |callee| graph.reach(callee).into_iter().any(primitives::involves_sub_group);
    let others = function.calls().filter(|&(_, callee)| callee != function && callee.is_function());
    let mut calls = Vec::from_iter(others.filter(|&(_, callee)| looks_at_lanes(callee)).map(|(call, _)| call));
    calls.sort_by_key(|call| call.calls_any(&[warps::MEET]));
    let afters = Vec::from_iter(calls.into_iter().map(Value::split_block));
    let before = |after| function.blocks().find(|block| block.terminator().successors() == [after]);
    Vec::from_iter(afters.into_iter().map(|after| Meeting { before: before(after).expect("it was split"), after }))
}

/// Numbers the meetings from `first`, above every state that runs. Gives the header's cases for them, in which the
/// lanes with the lowest state go on.
pub fn add_gates<'m>(
    meetings: &[Meeting<'m>],
    header: Block<'m>,
    (variable, state): (Value<'m>, Value<'m>),
    first: u64,
) -> Vec<(u64, Block<'m>)> {
    if meetings.is_empty() {
        return Vec::new();
    }
    let function = state.parent_function();
    let lowest = Builder::after(state).call(primitives::declare_lowest_of_lanes(function.module()), &[state]);
    Vec::from_iter((first..).zip(meetings).map(|(number, meeting)| {
        let (builder, own) = (Builder::at_end(meeting.before), state.ty().constant(number));
        write(&builder, variable, own);
        builder.end_with_jump(header);

        let gate = function.add_block();
        let builder = Builder::at_end(gate);
        let is_next = builder.compare(IntPredicate::LLVMIntEQ, lowest, own);
        builder.end_with_branch(is_next, meeting.after, header);
        (number, gate)
    }))
}
