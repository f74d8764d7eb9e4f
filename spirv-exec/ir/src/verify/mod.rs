//! Checks what the kernel IR promises: ids in range, types, reducible control flow and dominance.

mod flow;
mod types;

use crate::*;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid kernel IR: {0}")]
pub struct VerifyError(pub String);

/// An error says which rule is broken.
type Checked = Result<(), String>;

fn require(holds: bool, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(rule.into()) }
}

/// Accepts any kernel, however damaged, without a panic.
pub fn verify(kernel: &Kernel) -> Result<(), VerifyError> {
    tables(kernel).map_err(VerifyError)?;
    for (id, function) in kernel.functions.iter() {
        structure(kernel, function)
            .and_then(|()| flow::check(function))
            .and_then(|()| types::check(kernel, id))
            .map_err(|rule| VerifyError(format!("in `{}`: {rule}", function.name)))?;
    }
    no_recursion(kernel).map_err(VerifyError)
}

fn tables(kernel: &Kernel) -> Checked {
    require(!kernel.functions.is_empty(), "there is no entry")?;
    require(kernel.entry().results.is_empty(), "the entry has results")?;
    for (id, variable) in kernel.variables.iter() {
        let fits = !matches!(&variable.storage, Storage::Constant { bytes } if bytes.len() as u64 != variable.size);
        require(fits && variable.align.is_power_of_two(), &format!("{id} has a bad size or alignment"))?;
    }
    let SourceMap { locations, variables } = &kernel.source;
    let ordered = locations.iter().all(|(id, location)| location.inlined_at.is_none_or(|call| call < id));
    require(ordered, "a location comes before the call that it was inlined at")?;
    require(variables.values().all(|variable| locations.get(variable.declared_at).is_some()), "a location is missing")
}

/// Everything that the later checks index by.
fn structure(kernel: &Kernel, function: &Function) -> Checked {
    require(!function.blocks.is_empty(), "there is no block")?;
    let exist = |values: &[Value]| values.iter().all(|&value| function.values.get(value).is_some());
    let located = |location: Option<LocationId>| location.is_none_or(|id| kernel.source.locations.get(id).is_some());
    let mut placed = function.values.table(false);
    for (id, block) in function.blocks.iter() {
        let at = |rule| format!("{id}: {rule}");
        require(exist(&block.body) && exist(block.exit.operands()), "a value is missing").map_err(at)?;
        require(located(block.exit_location), "a location is missing").map_err(at)?;
        let targets = block.exit.successors();
        let valid = targets.iter().all(|&target| target != Function::START && function.blocks.get(target).is_some());
        require(valid, "a target is missing, or is the first block").map_err(at)?;
        require(!matches!(targets[..], [yes, no] if yes == no), "both targets are the same").map_err(at)?;
        let phis = function.phis(id).count();
        for (index, &value) in block.body.iter().enumerate() {
            let Instruction { op, location, .. } = &function.values[value];
            require(exist(&op.operands()), "a value is missing")
                .and(require(located(*location), "a location is missing"))
                .and(require(!op.is_leaf(), "a leaf is in a block"))
                .and(require(index < phis || !matches!(op, Op::Phi(_)), "phis come first"))
                .and(require(!std::mem::replace(&mut placed[value], true), "it is placed twice"))
                .map_err(|rule| format!("`{}`: {rule}", function.show(value)))?;
        }
    }
    Ok(())
}

/// Removes functions without callers until none is left.
fn no_recursion(kernel: &Kernel) -> Checked {
    let callees = |id: FunctionId| {
        let function = &kernel.functions[id];
        function
            .placed()
            .filter_map(|value| if let Op::Call(callee, _) = function.op(value) { Some(*callee) } else { None })
    };
    let mut callers = kernel.functions.table(0usize);
    kernel.functions.ids().flat_map(callees).for_each(|callee| callers[callee] += 1);
    let mut free: Vec<_> = kernel.functions.ids().filter(|&id| callers[id] == 0).collect();
    while let Some(id) = free.pop() {
        for callee in callees(id) {
            callers[callee] -= 1;
            free.extend((callers[callee] == 0).then_some(callee));
        }
    }
    require(callers.values().all(|&count| count == 0), "functions are recursive")
}
