//! Which variable or argument each pointer was made from.

use crate::{Arena, Function, Op, Type, Value, VariableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Variable(VariableId),
    Parameter(u32),
    /// Loaded, made from an integer, or one of several.
    Unknown,
}

/// `None` for values that are not pointers, and for pointers that were never set.
pub fn origins(function: &Function) -> Arena<Value, Option<Origin>> {
    let mut origins = function.values.table(None);
    let mut users = function.values.table(Vec::new());
    let mut work = Vec::new();
    let leaves = function.values.ids().filter(|&value| function.op(value).is_leaf());
    for value in leaves.chain(function.placed()).filter(|&value| function.ty(value) == Type::Ptr) {
        let origin = match *function.op(value) {
            Op::Unset => continue,
            Op::Variable(variable) => Origin::Variable(variable),
            Op::Parameter(index) => Origin::Parameter(index),
            ref op @ (Op::Offset { .. } | Op::Select(..) | Op::Phi(_) | Op::Keep(_) | Op::Vary(_)) => {
                op.operands().into_iter().for_each(|operand| users[operand].push(value));
                continue;
            }
            _ => Origin::Unknown,
        };
        work.push((value, origin));
    }
    while let Some((value, origin)) = work.pop() {
        let merged = if origins[value].is_none_or(|old| old == origin) { origin } else { Origin::Unknown };
        if origins[value].replace(merged) != Some(merged) {
            work.extend(users[value].iter().map(|&user| (user, merged)));
        }
    }
    origins
}
