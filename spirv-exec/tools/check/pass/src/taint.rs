//! Finds the values that may be unset, and the private variables that may hold such values. Only those get a shadow.

use crate::roots::{Roots, mark, sources};
use crate::{Home, ObjectId};
use rustc_hash::FxHashSet;
use softwarp_abi::tool::Mark;
use softwarp_ir::analysis::BlockOrder;
use softwarp_ir::*;

pub struct Taint {
    pub values: Arena<Value, bool>,
    pub variables: FxHashSet<ObjectId>,
}

impl Taint {
    pub fn none(function: &Function) -> Self {
        Self { values: function.values.table(false), variables: FxHashSet::default() }
    }

    pub fn new(function: &Function, order: &BlockOrder, roots: &Roots) -> Self {
        let (mut taint, escaped, mut changed) = (Self::none(function), escaped(function, roots), true);
        let confined = |pointer: Value| {
            roots.of[pointer].only().filter(|id| roots.objects[*id].home == Home::Private && !escaped.contains(id))
        };
        while std::mem::take(&mut changed) {
            for &value in order.blocks().flat_map(|block| &function.blocks[block].body) {
                let op = function.op(value);
                let is_tainted = match op.access() {
                    Some((address, _)) if let Op::Store { values, .. } = op => {
                        let spoiled = confined(address).filter(|_| values.iter().any(|&value| taint.values[value]));
                        changed |= spoiled.is_some_and(|variable| taint.variables.insert(variable));
                        false
                    }
                    Some((address, _)) => {
                        roots.may_be_shared(address)
                            || confined(address).is_some_and(|id| taint.variables.contains(&id))
                    }
                    None if matches!(op, Op::Host(..) | Op::Ballot(_)) => {
                        matches!(mark(function, op), Some((Mark::Unset, _)))
                    }
                    None => op.operands().iter().any(|&operand| taint.values[operand]),
                };
                changed |= is_tainted && !std::mem::replace(&mut taint.values[value], true);
            }
        }
        taint
    }
}

/// The objects that may be written through a pointer that is not known to be theirs.
fn escaped(function: &Function, roots: &Roots) -> FxHashSet<ObjectId> {
    let mut escaped = FxHashSet::default();
    for user in function.placed() {
        let op = function.op(user);
        let pointers = match op {
            Op::Compare(..) | Op::SpaceOf(_) | Op::Declare(..) | Op::Observe(_) => continue,
            _ if op.access().is_some() => op.operands()[1..].to_vec(),
            _ if roots.of[user].only().is_some() && !sources(op).is_empty() => continue,
            _ => op.operands().to_vec(),
        };
        escaped.extend(pointers.into_iter().flat_map(|pointer| &roots.of[pointer].objects));
    }
    escaped
}
