//! Gives a body to each built-in that a module calls. `docs/contributing/builtins.md` describes the rules.

mod adapter;
mod llvm_maths;
mod pieces;
mod printf;
mod recipe;
mod signature;
#[cfg(test)]
mod tests;
mod writer;

use inkwell::builder::BuilderError;
use inkwell::module::{Linkage, Module};
use inkwell::values::{BasicValue, FunctionValue, GlobalValue};
use pieces::{Pieces, globals};
use recipe::Recipe;
use signature::Signature;
use softwarp_builtins::piece_of;
use writer::Writer;

/// Whether [`link`] can define this declaration, judged by its name.
pub fn is_builtin(function: FunctionValue) -> bool {
    Recipe::for_symbol(&name_of(function.as_global_value())).is_some()
}

/// Defines every built-in that the module uses, with internal linkage. The library's functions keep SPIR's calling
/// convention. Primitives, intrinsics and unknown functions stay declarations.
pub fn link(module: &Module) -> Result<(), String> {
    keep_own_definitions_apart(module);
    let mut pieces = Pieces::new(module);
    llvm_maths::lower(module, &mut pieces)?;
    loop {
        // Names are read first, because a declaration may have to give up its own.
        let wanted = globals(module).filter(|global| global.is_declaration() && is_used(*global));
        let wanted: Vec<_> = wanted.map(name_of).map(|symbol| (module.get_function(&symbol), symbol)).collect();
        for (function, symbol) in wanted {
            provide(module, &mut pieces, &symbol, function).map_err(|failure| failure.about(&symbol))?;
        }
        if !pieces.link().map_err(|failure| failure.about("the built-ins"))? {
            break;
        }
        pieces = Pieces::new(module);
    }
    for linked in library_definitions(module) {
        linked.set_linkage(Linkage::Internal);
    }
    Ok(())
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("it is used with types that it does not take")]
    Types,
    #[error("the built-in library is damaged")]
    Library,
    #[error(transparent)]
    Builder(#[from] BuilderError),
}

impl Failure {
    fn about(self, symbol: &str) -> String {
        let name = Signature::parse(symbol).map_or(symbol, |signature| signature.name);
        format!("error: cannot link `{name}`: {self}")
    }
}

fn name_of(global: GlobalValue) -> String {
    global.get_name().to_string_lossy().into_owned()
}

fn is_used(global: GlobalValue) -> bool {
    global.as_pointer_value().get_first_use().is_some()
}

fn library_definitions<'c>(module: &Module<'c>) -> impl Iterator<Item = GlobalValue<'c>> {
    globals(module).filter(|global| !global.is_declaration() && piece_of(&name_of(*global)).is_some())
}

/// A program may define its own `max(int, int)`, and the library must not call that one.
fn keep_own_definitions_apart(module: &Module) {
    for own in library_definitions(module) {
        own.set_name(&format!("{}.own", name_of(own)));
    }
}

fn provide<'c>(
    module: &Module<'c>,
    pieces: &mut Pieces<'_, 'c>,
    symbol: &str,
    function: Option<FunctionValue<'c>>,
) -> Result<(), Failure> {
    let Some(recipe) = Recipe::for_symbol(symbol) else { return Ok(()) };
    let Some(function) = function else { return pieces.open(symbol).map(|_| ()) };
    match recipe {
        Recipe::Printf => printf::lower(function, pieces, &Writer::new(module.get_context())),
        Recipe::Call(callee) if pieces.declare(callee)? == function => Ok(()),
        _ => {
            let parameters = Signature::parse(symbol).map_or(Vec::new(), |signature| signature.parameters);
            replace(function, adapter::define(module, pieces, function.get_type(), &parameters, recipe)?);
            Ok(())
        }
    }
}

fn replace<'c>(declaration: FunctionValue<'c>, definition: FunctionValue<'c>) {
    declaration.replace_all_uses_with(definition);
    // SAFETY: nothing uses the declaration any more, and the callers drop their handle.
    unsafe { declaration.delete() }
}
