//! Gives a body to each built-in that a module calls. `docs/contributing/builtins.md` describes the rules.

mod adapter;
mod emitter;
mod llvm_maths;
mod pieces;
mod printf;
mod recipe;
mod signature;
#[cfg(test)]
mod tests;

use pieces::Pieces;
use recipe::Recipe;
use signature::Signature;
use softwarp_builtins::piece_of;
use softwarp_llvm::{Linkage, Module, Value};

/// Whether [`link`] can define a declaration of this name.
pub fn is_builtin(symbol: &str) -> bool {
    Recipe::for_symbol(symbol).is_some()
}

/// Whether a built-in reads the values of other work-items, and so waits for the whole sub-group. Those that are
/// defined on whichever work-items are active, such as the ballots, do not: one may stand inside a lock.
pub fn needs_whole_sub_group(symbol: &str) -> bool {
    let name = Signature::parse(symbol).map_or("", |signature| signature.name);
    let operation = ["sub_group_", "intel_sub_group_", "work_group_"].iter().find_map(|it| name.strip_prefix(it));
    operation.is_some_and(|operation| {
        matches!(operation, "any" | "all" | "broadcast" | "non_uniform_broadcast" | "rotate" | "clustered_rotate")
            || ["reduce_", "scan_", "shuffle"].iter().any(|prefix| operation.starts_with(prefix))
    })
}

/// Defines every built-in that the module uses, with internal linkage. The library's functions keep SPIR's calling
/// convention. Primitives, intrinsics and unknown functions stay declarations.
pub fn link(module: &mut Module) -> Result<(), String> {
    keep_own_definitions_apart(module);
    // What one round links may call built-ins from other pieces.
    for round in 0.. {
        let mut pieces = Pieces::new(module);
        if round == 0 {
            llvm_maths::lower(&mut pieces)?;
        }
        provide_declarations(&mut pieces)?;
        let opened = pieces.into_opened();
        if opened.is_empty() {
            break;
        }
        for piece in opened {
            module.link(piece).map_err(|_| LinkError::Library.about("the built-ins"))?;
        }
    }
    library_definitions(module).for_each(|linked| linked.set_linkage(Linkage::LLVMInternalLinkage));
    Ok(())
}

#[derive(Debug, thiserror::Error)]
enum LinkError {
    #[error("it is used with types that it does not take")]
    Types,
    #[error("the built-in library is damaged")]
    Library,
}

impl LinkError {
    fn about(self, symbol: &str) -> String {
        let name = Signature::parse(symbol).map_or(symbol, |signature| signature.name);
        format!("cannot link `{name}`: {self}")
    }
}

/// A module may declare a built-in with any types, so each must be checked.
fn require(types_fit: bool) -> Result<(), LinkError> {
    if types_fit { Ok(()) } else { Err(LinkError::Types) }
}

fn library_definitions<'m>(module: &'m Module) -> impl Iterator<Item = Value<'m>> {
    module.symbols().filter(|symbol| !symbol.is_declaration() && piece_of(&symbol.name()).is_some())
}

/// A program may define its own `max(int, int)`, and the library must not call that one.
fn keep_own_definitions_apart(module: &Module) {
    for own in library_definitions(module) {
        own.set_name(&format!("{}.own", own.name()));
    }
}

fn provide_declarations(pieces: &mut Pieces) -> Result<(), String> {
    // Names are read first, because a declaration may have to give up its own.
    let wanted = pieces.module().symbols().filter(|symbol| symbol.is_declaration() && symbol.is_used());
    for (declaration, symbol) in Vec::from_iter(wanted.map(|declaration| (declaration, declaration.name()))) {
        provide(pieces, declaration, &symbol).map_err(|error| error.about(&symbol))?;
    }
    Ok(())
}

fn provide<'m>(pieces: &mut Pieces<'m, '_>, declaration: Value<'m>, symbol: &str) -> Result<(), LinkError> {
    let Some(recipe) = Recipe::for_symbol(symbol) else { return Ok(()) };
    match recipe {
        _ if declaration.is_variable() => pieces.open(symbol).map(drop),
        Recipe::Printf => printf::lower(declaration, pieces),
        Recipe::Call(callee) if pieces.declare(callee)? == declaration => Ok(()),
        _ => {
            let parameters = Signature::parse(symbol).map_or(Vec::new(), |signature| signature.parameters);
            replace(declaration, adapter::define(pieces, declaration.value_type(), &parameters, recipe)?)
        }
    }
}

fn replace<'m>(declaration: Value<'m>, definition: Value<'m>) -> Result<(), LinkError> {
    require(declaration.ty() == definition.ty())?;
    declaration.replace_and_erase(definition);
    Ok(())
}
