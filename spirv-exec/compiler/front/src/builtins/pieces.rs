//! Brings functions of the library into a module. Only the bodies that are called are ever decoded.

use super::LinkError;
use crate::normalize::set_target;
use softwarp_builtins::{Piece, piece_of};
use softwarp_llvm::{Linkage, Module, Value};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

pub struct Pieces<'m, 'c> {
    module: &'m Module<'c>,
    opened: BTreeMap<Piece, Module<'c>>,
}

impl<'m, 'c> Pieces<'m, 'c> {
    pub fn new(module: &'m Module<'c>) -> Self {
        Self { module, opened: BTreeMap::new() }
    }

    /// The one that the pieces are for.
    pub fn module(&self) -> &'m Module<'c> {
        self.module
    }

    /// Opens the piece that defines a symbol.
    pub fn open(&mut self, symbol: &str) -> Result<&Module<'c>, LinkError> {
        let piece = piece_of(symbol).ok_or(LinkError::Library)?;
        Ok(match self.opened.entry(piece) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(open_lazily(piece, self.module)?),
        })
    }

    /// Declares a function of the library. A declaration of that name with another type steps aside.
    pub fn declare(&mut self, symbol: &str) -> Result<Value<'m>, LinkError> {
        let module = self.module;
        let signature = self.open(symbol)?.function(symbol).ok_or(LinkError::Library)?.value_type();
        match module.function(symbol) {
            Some(known) if known.value_type() == signature => return Ok(known),
            Some(other) => other.set_name(&format!("{symbol}.declared")),
            None => {}
        }
        Ok(module.add_function(symbol, signature))
    }

    /// Linking these defines all that the module declares from them.
    pub fn into_opened(self) -> Vec<Module<'c>> {
        self.opened.into_values().collect()
    }
}

fn open_lazily<'c>(piece: Piece, destination: &Module<'c>) -> Result<Module<'c>, LinkError> {
    let mut opened =
        Module::from_bitcode_lazily(destination.context(), piece.bitcode()).map_err(|_| LinkError::Library)?;
    set_target(&mut opened);
    // The linker skips definitions of this kind unless something refers to them.
    for symbol in opened.symbols().filter(|symbol| !symbol.is_declaration()) {
        if symbol.linkage() == Linkage::LLVMExternalLinkage {
            symbol.set_linkage(Linkage::LLVMLinkOnceODRLinkage);
        }
    }
    Ok(opened)
}
