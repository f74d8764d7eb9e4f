//! Lays out a program's `global` and `constant` variables in one block.

use super::readable;
use crate::failure::{Result, over_limit, rejected};
use crate::llvm::{ModuleExt, Space, Value};
use inkwell::module::Module;
use rustc_hash::FxHashMap;
use softwarp_abi::launch::ARENA_ALIGNMENT;
use softwarp_abi::program::{HostVariable, ProgramData};

const MOST_BYTES: u64 = 1 << 30;

pub fn lay_out(module: &Module) -> Result<ProgramData> {
    let layout = module.layout();
    let mut variables: Vec<_> = module
        .variables()
        .filter(|variable| variable.ty().space() != Some(Space::LOCAL))
        .filter_map(|variable| Some((variable, variable.initializer()?)))
        .collect();
    // The zeros at the end of the block are not stored.
    variables.sort_by_key(|&(_, initializer)| is_blank(initializer));
    let mut writer = Writer { module, offsets: FxHashMap::default(), data: ProgramData::default() };
    for &(variable, _) in &variables {
        let (ty, data) = (variable.value_type(), &mut writer.data);
        let alignment = variable.alignment().max(layout.alignment(ty));
        if alignment as usize > ARENA_ALIGNMENT {
            let name = readable(variable);
            return Err(over_limit(format!(
                "`{name}` is aligned to {alignment} bytes; the limit is {ARENA_ALIGNMENT}"
            )));
        }
        let offset = data.size.next_multiple_of(alignment.into());
        data.size = offset.saturating_add(layout.size(ty).max(1));
        if data.size > MOST_BYTES {
            return Err(over_limit(format!("the program's variables take more than {} MiB", MOST_BYTES >> 20)));
        }
        if variable.ty().space() == Some(Space::GLOBAL) {
            data.global_variable_bytes += layout.size(ty);
        }
        if let Some(name) = variable.metadata("softwarp.host_name").and_then(|node| node.first()?.string()) {
            data.host_variables.push(HostVariable { name, offset, size: layout.size(ty) });
        }
        writer.offsets.insert(variable, offset);
        variable.set_metadata("softwarp.offset", &[module.integer_type(64).constant(offset)]);
        // LLVM may raise the alignment of a variable, unless it has one and a section.
        variable.set_alignment(alignment);
        variable.set_section(c"program");
    }
    for (variable, initializer) in variables {
        let unknown = || rejected(format!("the initializer of `{}` is not known at link time", readable(variable)));
        writer.write(initializer, writer.offsets[&variable]).ok_or_else(unknown)?;
    }
    Ok(writer.data)
}

fn is_blank(constant: Value) -> bool {
    constant.is_zero() || constant.is_undefined()
}

struct Writer<'a, 'c> {
    module: &'a Module<'c>,
    offsets: FxHashMap<Value, u64>,
    data: ProgramData,
}

impl Writer<'_, '_> {
    fn write(&mut self, constant: Value, at: u64) -> Option<()> {
        let (layout, ty) = (self.module.layout(), constant.ty());
        if is_blank(constant) {
        } else if let Some(bytes) = constant.raw_elements() {
            self.put(at, bytes);
        } else if ty.is_aggregate() || ty.lanes().is_some() {
            for (index, element) in (0..).zip(constant.elements()) {
                self.write(element, at + layout.offset(ty, index))?;
            }
        } else {
            let size = layout.size(ty);
            let bits =
                constant.integer().or_else(|| constant.real_bits(size)).or_else(|| self.address(constant, at))?;
            self.put(at, bits.to_le_bytes().get(..size as usize)?);
        }
        Some(())
    }

    fn address(&mut self, constant: Value, at: u64) -> Option<u64> {
        let (base, offset) =
            (self.module.layout().size(constant.ty()) == 8).then(|| self.module.address_base(constant))?;
        let start = match self.offsets.get(&base) {
            Some(&start) => {
                self.data.relocations.push(at);
                start
            }
            None if is_blank(base) => 0,
            None => match base.integer() {
                Some(number) => number,
                None => self.address(base.integer_address()?, at)?,
            },
        };
        Some(start.wrapping_add_signed(offset))
    }

    fn put(&mut self, at: u64, bytes: &[u8]) {
        let range = at as usize..at as usize + bytes.len();
        self.data.bytes.resize(self.data.bytes.len().max(range.end), 0);
        self.data.bytes[range].copy_from_slice(bytes);
    }
}
