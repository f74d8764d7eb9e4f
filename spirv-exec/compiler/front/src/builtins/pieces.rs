//! Brings functions of the library into a module. Only the bodies that are called are ever decoded.

use super::Failure;
use inkwell::llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2;
use inkwell::llvm_sys::core::{LLVMCreateMemoryBufferWithMemoryRange, LLVMGetModuleContext};
use inkwell::llvm_sys::linker::LLVMLinkModules2;
use inkwell::module::{Linkage, Module};
use inkwell::values::{FunctionValue, GlobalValue};
use softwarp_builtins::{Piece, piece_of};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem::ManuallyDrop;

pub struct Pieces<'m, 'c> {
    module: &'m Module<'c>,
    opened: BTreeMap<Piece, Module<'c>>,
}

impl<'m, 'c> Pieces<'m, 'c> {
    pub fn new(module: &'m Module<'c>) -> Self {
        Self { module, opened: BTreeMap::new() }
    }

    /// Opens the piece that defines a symbol, so that [`Self::link`] brings the definition.
    pub fn open(&mut self, symbol: &str) -> Result<&Module<'c>, Failure> {
        let piece = piece_of(symbol).ok_or(Failure::Library)?;
        Ok(match self.opened.entry(piece) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(open_lazily(piece, self.module)?),
        })
    }

    /// Declares a function of the library. A declaration of that name with another type steps aside.
    pub fn declare(&mut self, symbol: &str) -> Result<FunctionValue<'c>, Failure> {
        let signature = self.open(symbol)?.get_function(symbol).ok_or(Failure::Library)?.get_type();
        match self.module.get_function(symbol) {
            Some(known) if known.get_type() == signature => return Ok(known),
            Some(other) => other.as_global_value().set_name(&format!("{symbol}.declared")),
            None => {}
        }
        Ok(self.module.add_function(symbol, signature, None))
    }

    /// Defines all that the module declares from the opened pieces. Tells whether there were any.
    pub fn link(self) -> Result<bool, Failure> {
        let any = !self.opened.is_empty();
        for piece in self.opened.into_values() {
            // SAFETY: both modules are live in one context, and the linker takes over the second.
            if unsafe { LLVMLinkModules2(self.module.as_mut_ptr(), ManuallyDrop::new(piece).as_mut_ptr()) } != 0 {
                return Err(Failure::Library);
            }
        }
        Ok(any)
    }
}

pub fn globals<'c>(module: &Module<'c>) -> impl Iterator<Item = GlobalValue<'c>> {
    module.get_functions().map(FunctionValue::as_global_value).chain(module.get_globals())
}

fn open_lazily<'c>(piece: Piece, destination: &Module<'c>) -> Result<Module<'c>, Failure> {
    let bitcode = piece.bitcode();
    // SAFETY: the bytes are static, the reader takes over the buffer, and the new module has no other owner.
    let opened = unsafe {
        let buffer = LLVMCreateMemoryBufferWithMemoryRange(bitcode.as_ptr().cast(), bitcode.len(), c"".as_ptr(), 0);
        let mut opened = std::ptr::null_mut();
        if LLVMGetBitcodeModuleInContext2(LLVMGetModuleContext(destination.as_mut_ptr()), buffer, &mut opened) != 0 {
            return Err(Failure::Library);
        }
        Module::new(opened)
    };
    opened.set_triple(&destination.get_triple());
    opened.set_data_layout(&destination.get_data_layout());
    // The linker skips definitions of this kind unless something refers to them.
    for global in globals(&opened).filter(|global| !global.is_declaration()) {
        if global.get_linkage() == Linkage::External {
            global.set_linkage(Linkage::LinkOnceODR);
        }
    }
    Ok(opened)
}
