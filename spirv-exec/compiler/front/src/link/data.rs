//! Lays out a program's `global` and `constant` variables in one block.

use super::readable;
use crate::failure::{Result, over_limit, rejected};
use rustc_hash::FxHashMap;
use softwarp_abi::launch::ARENA_ALIGNMENT;
use softwarp_abi::program::{HostVariable, ProgramData};
use softwarp_llvm::{Metadata, Module, Opcode, Value, address_space};

const MOST_BYTES: u64 = 1 << 30;

pub fn lay_out(module: &Module) -> Result<ProgramData> {
    let mut variables: Vec<_> = module
        .variables()
        .filter(|variable| variable.ty().space() != Some(address_space::LOCAL))
        .filter_map(|variable| Some((variable, variable.initializer()?)))
        .collect();
    // The zeros at the end of the block are not stored.
    variables.sort_by_key(|&(_, initializer)| is_blank(initializer));
    let mut writer = DataWriter { offsets: FxHashMap::default(), data: ProgramData::default() };
    for &(variable, _) in &variables {
        let (ty, data) = (variable.value_type(), &mut writer.data);
        let alignment = variable.alignment().max(ty.alignment());
        if alignment as usize > ARENA_ALIGNMENT {
            let name = readable(variable);
            return Err(over_limit(format!(
                "`{name}` is aligned to {alignment} bytes; the limit is {ARENA_ALIGNMENT}"
            )));
        }
        let offset = data.size.next_multiple_of(alignment.into());
        data.size = offset.saturating_add(ty.size().max(1));
        if data.size > MOST_BYTES {
            return Err(over_limit(format!("the program's variables take more than {} MiB", MOST_BYTES >> 20)));
        }
        if variable.ty().space() == Some(address_space::GLOBAL) {
            data.global_variable_bytes += ty.size();
        }
        if let Some(name) = variable.metadata("softwarp.host_name").map(|node| node.text(0)) {
            data.host_variables.push(HostVariable { name, offset, size: ty.size() });
        }
        writer.offsets.insert(variable, offset);
        variable.set_metadata("softwarp.offset", &[Metadata::Value(module.integer_type(64).constant(offset))]);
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

struct DataWriter<'m> {
    offsets: FxHashMap<Value<'m>, u64>,
    data: ProgramData,
}

impl<'m> DataWriter<'m> {
    /// `None` if the constant's bytes are not known yet.
    fn write(&mut self, constant: Value<'m>, at: u64) -> Option<()> {
        let ty = constant.ty();
        if is_blank(constant) {
            return Some(());
        }
        if let Some(bytes) = constant.raw_elements() {
            self.put(at, &bytes);
        } else if ty.is_aggregate() || ty.is_vector() {
            for (index, element) in constant.elements()?.into_iter().enumerate() {
                self.write(element, at + ty.offset_of(index))?;
            }
        } else {
            let words =
                constant.words().map(|words| words.to_vec()).or_else(|| Some(vec![self.address(constant, at)?]))?;
            let bytes = words.into_iter().flat_map(u64::to_le_bytes).take(ty.size() as usize);
            self.put(at, &Vec::from_iter(bytes));
        }
        Some(())
    }

    /// The word for an address, with a relocation if it is in the block.
    fn address(&mut self, constant: Value<'m>, at: u64) -> Option<u64> {
        if constant.ty().size() != 8 {
            return None;
        }
        let (base, offset) = constant.address_base();
        let start = match self.offsets.get(&base) {
            Some(&start) => {
                self.data.relocations.push(at);
                start
            }
            None if is_blank(base) => 0,
            None if base.operator() == Some(Opcode::LLVMIntToPtr) => self.address(base.operand(0), at)?,
            None => base.integer()?,
        };
        Some(start.wrapping_add_signed(offset))
    }

    fn put(&mut self, at: u64, bytes: &[u8]) {
        let range = at as usize..at as usize + bytes.len();
        self.data.bytes.resize(self.data.bytes.len().max(range.end), 0);
        self.data.bytes[range].copy_from_slice(bytes);
    }
}
