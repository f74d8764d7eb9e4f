//! The names and linkage of functions and variables, and the declarations of the library functions that are called.

use crate::error::{Result, damaged};
use crate::input::{Id, Module};
use crate::llvm::Quoted;
use rspirv::spirv::{LinkageType, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The function of `cl_intel_devicelib_assert`. DPC++ links in a silent fallback, for the device to replace.
const ASSERT_FAILED: &str = "__devicelib_assert_fail";

#[derive(Clone)]
pub struct Symbol {
    pub name: String,
    /// `None` for one that only this module sees.
    linkage: Option<LinkageType>,
}

impl Symbol {
    pub fn reference(&self) -> String {
        format!("@{}", Quoted(&self.name))
    }

    pub fn is_import(&self) -> bool {
        self.linkage == Some(LinkageType::Import)
    }

    pub fn linkage(&self) -> &'static str {
        match self.linkage {
            None => "internal",
            Some(LinkageType::Import) => "external",
            Some(LinkageType::Export) => "dso_local",
            // LLVM's linker would drop a `linkonce_odr` definition that only a later input uses.
            Some(_) => "weak_odr",
        }
    }

    /// LLVM's intrinsics have the default convention.
    pub fn convention(&self) -> &'static str {
        if self.name.starts_with("llvm.") { "ccc" } else { "spir_func" }
    }
}

#[derive(Default)]
pub struct Symbols {
    /// Library functions that are called although the module has a definition of the same name.
    pub shadowed: FxHashSet<String>,
    by_id: FxHashMap<Id, Symbol>,
    defined: FxHashSet<String>,
    imported: FxHashSet<String>,
    reserved: FxHashSet<String>,
    declarations: BTreeMap<String, String>,
    requested: FxHashSet<Id>,
    waiting: Vec<Id>,
}

impl Symbols {
    pub fn new(module: &Module, reserved: FxHashSet<String>) -> Result<Self> {
        let mut symbols = Symbols { reserved, ..Symbols::default() };
        for entry in &module.entry_points {
            if entry.name.is_empty() || !symbols.defined.insert(entry.name.clone()) {
                return Err(damaged!("the kernel name {:?} is empty or is used twice", entry.name));
            }
        }
        let variables = module.declarations.iter().filter(|declaration| declaration.op == Op::Variable);
        let ids = module.functions.iter().map(|function| &function.header).chain(variables).map(|each| each.id);
        // Names that other modules see are given out first.
        let (linked, private): (Vec<Id>, Vec<Id>) = ids.partition(|&id| module.linkage(id).is_some());
        for id in linked.into_iter().chain(private) {
            let symbol = match module.linkage(id) {
                Some((name, linkage)) => symbols.claim(id, name, Some(linkage)),
                None => symbols.claim(id, module.names.get(&id).cloned().unwrap_or_default(), None),
            };
            symbols.by_id.insert(id, symbol);
        }
        Ok(symbols)
    }

    fn claim(&mut self, id: Id, mut name: String, mut linkage: Option<LinkageType>) -> Symbol {
        if linkage == Some(LinkageType::Import) || name == ASSERT_FAILED {
            self.imported.insert(name.clone());
            return Symbol { name, linkage: Some(LinkageType::Import) };
        }
        if name.is_empty() || name.starts_with("llvm.") {
            name.insert_str(0, "unnamed.");
        }
        while [&self.defined, &self.imported, &self.reserved].iter().any(|taken| taken.contains(&name)) {
            name = format!("{name}.{id}");
            linkage = None;
        }
        self.defined.insert(name.clone());
        Symbol { name, linkage }
    }

    pub fn get(&self, id: Id) -> Result<&Symbol> {
        self.by_id.get(&id).ok_or_else(|| damaged!("%{id} is neither a function nor a variable"))
    }

    /// Asks for a function to be written, once.
    pub fn request(&mut self, function: Id) {
        if self.requested.insert(function) {
            self.waiting.push(function);
        }
    }

    pub fn request_if_exported(&mut self, function: Id) {
        if self.by_id.get(&function).is_some_and(|symbol| symbol.linkage.is_some() && !symbol.is_import()) {
            self.request(function);
        }
    }

    pub fn next_request(&mut self) -> Option<Id> {
        self.waiting.pop()
    }

    /// Declares a function that the module imports.
    pub fn import(&mut self, name: &str, declaration: impl FnOnce() -> String) {
        if !self.defined.contains(name) && !self.declarations.contains_key(name) {
            self.declarations.insert(name.into(), declaration());
        }
    }

    /// Declares a built-in or an intrinsic that an instruction is translated into.
    pub fn library_function(&mut self, name: &str, declaration: impl FnOnce(&Symbol) -> String) -> Symbol {
        if self.defined.contains(name) {
            self.shadowed.insert(name.into());
        }
        let symbol = Symbol { name: name.into(), linkage: Some(LinkageType::Import) };
        self.import(name, || declaration(&symbol));
        symbol
    }

    pub fn library_declarations(&self) -> String {
        self.declarations.values().flat_map(|declaration| [declaration, "\n"]).collect()
    }
}
