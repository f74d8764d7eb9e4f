//! Prepares a kernel for the checker. LLVM may assume that a program has no faults, and so delete them: here nothing
//! is optimised until each possible fault is in a form that LLVM has to keep.

mod accesses;
mod marks;
mod unset;
mod variables;

use super::inline::NEEDS_ENTRY;
use super::optimize::{self, COMBINE, UNROLLING};
use super::{Prepared, Program};
use crate::failure::Result;
use crate::llvm::{Attribute, ModuleExt, Position, Value, name_functions};
use inkwell::module::Module;
use softwarp_abi::tool::{Checks, Fault};
use softwarp_abi::variant::Variant;

/// What the checker's pass needs to know beside the module.
#[derive(Default)]
pub struct Marked {
    /// The names of the variables that [`softwarp_abi::tool::Mark::Unset`] counts.
    pub unset_variables: Vec<String>,
    /// For each argument, whether it points at a struct, a vector or an image's descriptor that the launch supplies.
    pub is_by_value: Vec<bool>,
}

pub fn prepare<'c>(mut program: Program<'c>, variant: &Variant, checks: Checks) -> Result<Prepared<'c>> {
    let (module, entry) = (&program.module, program.entry);
    module.transform("globaldce");
    module.run("name functions", name_functions);
    let is_by_value = |index| entry.has_attribute(Position::Parameter(index), "dereferenceable");
    let mut marked =
        Marked { is_by_value: (0..entry.parameters().len()).map(is_by_value).collect(), ..Marked::default() };
    // A wrong `restrict` must not hide a race.
    for index in (0..entry.parameters().len()).filter(|&index| !marked.is_by_value[index]) {
        entry.remove_attributes(Position::Parameter(index), &["noalias", "readonly"]);
    }
    for function in Vec::from_iter(module.defined_functions()) {
        function.add_attribute(Position::Function, Attribute::Mark(NEEDS_ENTRY));
        accesses::loosen(function);
        // Checks make each copy of a loop's body many times dearer to compile, so `#pragma unroll` is not followed.
        function.instructions().for_each(|instruction| instruction.untag("llvm.loop"));
        module.run("mark faults", |module| marks::add(module, function, checks));
        if checks.has(Fault::Uninitialized) {
            module.run("mark unset variables", |module| unset::mark(module, function, &mut marked.unset_variables));
        }
    }
    program.define_operations();
    variables::promote(module);

    program.link()?;
    program.specialize(variant);
    // Bounds travel with pointers, but not through calls.
    let takes_pointer = |function: &Value| function.parameters().any(|parameter| parameter.ty().space().is_some());
    for function in program.module.defined_functions().filter(takes_pointer) {
        function.add_attribute(Position::Function, Attribute::Mark(NEEDS_ENTRY));
    }
    program.inline(variables::promote)?;
    program.module.transform("globaldce");
    accesses::loosen(entry);
    variables::promote(&program.module);
    program.module.transform("function(adce)");
    Ok(Prepared { marked, ..program.optimize(variant, |module| optimize(module, entry, checks)) })
}

fn optimize(module: &Module, entry: Value, checks: Checks) -> bool {
    // Combining instructions mixes the bytes that were set with those that were not.
    let simplify = if checks.has(Fault::Uninitialized) { "early-cse,instsimplify" } else { COMBINE };
    let is_huge = optimize::is_huge(module);
    optimize::keep_barriers_single(module);
    optimize::before_combining(module);
    accesses::hold(module, entry, accesses::is_shared);
    if !is_huge {
        let loops = "loop-mssa(loop-rotate,licm<allowspeculation>),loop(loop-unroll-full)";
        module.transform_with(&format!("function({simplify},simplifycfg,{loops},{simplify})"), UNROLLING);
        variables::promote(module);
        optimize::before_combining(module);
    }
    accesses::hold(module, entry, |_| true);
    module.transform(&format!("function({simplify},early-cse,loop-mssa(licm<allowspeculation>),adce,simplifycfg)"));
    accesses::let_go(entry);
    variables::unpin(module);
    module.transform("globaldce");
    is_huge
}
