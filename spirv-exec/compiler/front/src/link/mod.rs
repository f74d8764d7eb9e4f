//! Links modules, and describes the result.

mod check;
mod data;
mod graph;
mod kernels;

pub use graph::{CallGraph, variables_used};
pub use kernels::arguments;

use crate::failure::{Result, rejected};
use crate::llvm::{Linkage, ModuleExt, Value};
use crate::{normalize, prepare};
use inkwell::context::Context;
use inkwell::module::Module;
use softwarp_abi::program::{self, ModuleKind, ProgramData};

pub fn link<'c>(context: &'c Context, modules: Vec<Module<'c>>, kind: ModuleKind) -> Result<program::Module> {
    let module = merge(context, modules)?;
    let mut large_kernels = Vec::new();
    let (kernels, data) = match kind {
        ModuleKind::Executable => {
            resolve_aliases(&module);
            let graph = check::check(&module)?;
            drop_unreachable_functions(&module, &graph);
            large_kernels = prepare::large_kernels(&module, &graph);
            (kernels::describe(&module, &graph)?, data::lay_out(&module)?)
        }
        ModuleKind::Object | ModuleKind::Library => (Vec::new(), ProgramData::default()),
    };
    let imported = |function: &Value| function.is_declaration() && !function.is_intrinsic();
    let imports = module.functions().filter(imported).filter(|f| f.users().next().is_some()).map(readable).collect();
    let bitcode = module.write_bitcode_to_memory().as_slice().to_vec();
    for name in large_kernels {
        prepare::check_size(context, &bitcode, &name)?;
    }
    Ok(program::Module { kind, bitcode, kernels, data, imports })
}

/// A symbol's name as it is written in the source.
pub fn readable(symbol: Value) -> String {
    let name = symbol.name();
    let mangled = Some(name.as_bytes()).filter(|name| name.starts_with(b"_Z"));
    let demangled = mangled.and_then(|name| cpp_demangle::Symbol::new(name).ok()?.demangle(&Default::default()).ok());
    demangled.unwrap_or_else(|| name.into_owned())
}

fn merge<'c>(context: &'c Context, modules: Vec<Module<'c>>) -> Result<Module<'c>> {
    let mut modules = modules.into_iter();
    let merged = modules.next().unwrap_or_else(|| context.create_module("program"));
    normalize::set_target(&merged);
    for module in modules {
        for symbol in module.functions().chain(module.variables()).filter(|&symbol| !is_private(symbol)) {
            if let Some(earlier) = merged.symbol(&symbol.name()).filter(|&earlier| !is_private(earlier)) {
                check::check_agreement(merged.layout(), earlier, symbol)?;
            }
        }
        // The linker drops a `linkonce` function that no earlier module uses, though a later one may.
        let shared = module.functions().filter(|function| function.linkage() == Linkage::LLVMLinkOnceODRLinkage);
        shared.for_each(|function| function.set_linkage(Linkage::LLVMWeakODRLinkage));
        merged.link_in_module(module).map_err(|cause| rejected(cause.to_string_lossy()))?;
    }
    Ok(merged)
}

fn is_private(symbol: Value) -> bool {
    matches!(symbol.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
}

/// C++ compilers make one of a class's constructors an alias of another.
fn resolve_aliases(module: &Module) {
    for alias in module.aliases() {
        alias.replace_uses(alias.operand(0));
        alias.set_linkage(Linkage::LLVMInternalLinkage);
    }
    if module.aliases().next().is_some() {
        module.transform("globaldce");
    }
}

/// Only calls keep a function: a block's literal holds its address, but nothing calls through it.
fn drop_unreachable_functions(module: &Module, graph: &CallGraph) {
    module.functions().for_each(Value::forget_address);
    let dead: Vec<_> = module.functions().filter(|&function| !graph.contains(function)).collect();
    dead.iter().for_each(|function| function.replace_uses(function.ty().poison()));
    dead.into_iter().for_each(Value::erase);
}
