//! Replaces recursion by loops, so that no later stage and no tool meets it.
//!
//! | step | file |
//! | --- | --- |
//! | functions that call each other become one that calls itself | `merge.rs` |
//! | its values move into variables | `demote.rs` |
//! | its calls and returns become jumps, which save and restore those variables on a stack | `stack.rs` |
//! | lanes wait for each other at its sub-group functions | `meet.rs` |
//!
//! The result is inlined into the kernel, so it may hold barriers and queries like any other code.

mod demote;
mod meet;
mod merge;
mod stack;

use super::inline::NEEDS_ENTRY;
use crate::link::CallGraph;
use rustc_hash::FxHashSet;
use softwarp_llvm::Value;

#[derive(Clone, Copy, Default)]
pub struct StackOptions {
    /// The most bytes that one work-item has for one recursion.
    pub size: u64,
    /// Whether a call also saves the variables that are not read again, for a debugger to show.
    pub keeps_dead_variables: bool,
}

pub fn has_recursion(entry: Value) -> bool {
    CallGraph::new([entry]).recursive_call.is_some()
}

pub fn lower(entry: Value, options: StackOptions) {
    loop {
        let graph = CallGraph::new([entry]);
        let Some(member) = graph.recursive_call.and_then(Value::callee) else { return };
        let function = match strongly_connected_component(&graph, member)[..] {
            [only] => only,
            ref members => merge::merge(members),
        };
        stack::replace_calls_by_jumps(function, entry, options);
        // A work-item whose stack overflows must leave the kernel, and not just this function.
        function.add_mark(NEEDS_ENTRY);
    }
}

/// The functions that `member` reaches and that reach it, in the order of its calls.
fn strongly_connected_component<'m>(graph: &CallGraph<'m>, member: Value<'m>) -> Vec<Value<'m>> {
    let (mut callers, mut pending) = (FxHashSet::from_iter([member]), vec![member]);
    while let Some(function) = pending.pop() {
        let direct = function.call_sites().into_iter().map(Value::parent_function);
        pending.extend(direct.filter(|&caller| callers.insert(caller)));
    }
    graph.reach(member).into_iter().filter(|function| callers.contains(function)).collect()
}
