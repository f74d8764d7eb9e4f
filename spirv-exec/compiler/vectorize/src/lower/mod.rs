//! Writes the vector instructions that a plan calls for. One work-item is one lane; idle lanes compute garbage and touch
//! no memory that anyone else can see. After Karrenberg and Hack, "Whole-Function Vectorization" (2011).

mod arithmetic;
mod atomic;
mod block;
mod call;
mod condition;
mod context;
mod entry;
mod flow;
mod frame;
mod leaves;
mod linear;
mod memory;
mod pack;
mod regions;
mod scheduler;
mod sub_group;
mod tally;
mod tiles;
mod values;

use crate::plan::KernelPlan;
use crate::vector::Module;
use softwarp_ir::{Storage, Variable, VariableId};

pub fn lower<'a>(plan: &KernelPlan<'a>) -> Module<'a> {
    let callees = plan.functions.values().skip(1).map(|callee| call::lower_callee(plan, callee));
    let table = |(id, variable): (VariableId, &'a Variable)| match &variable.storage {
        Storage::Constant { bytes } => Some((id, variable.align.max(1), bytes.as_slice())),
        _ => None,
    };
    Module {
        functions: std::iter::once(entry::lower_entry(plan)).chain(callees).collect(),
        tables: plan.program.kernel.variables.iter().filter_map(table).collect(),
    }
}
