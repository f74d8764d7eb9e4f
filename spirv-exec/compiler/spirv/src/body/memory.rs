//! Variables, loads, stores, copies and addresses.

use super::builder::{emit, state};
use super::{Body, Outcome};
use crate::error::{Result, unsupported};
use crate::input::Instruction;
use crate::llvm::{Space, Type, Value, put};
use rspirv::spirv::{Decoration, MemoryAccess, Op};

/// What the memory operands of an instruction say.
#[derive(Clone, Copy)]
struct Access {
    volatile: bool,
    alignment: Option<u32>,
}

impl Access {
    /// Also gives the words that follow.
    fn read(words: &[u32]) -> (Self, &[u32]) {
        let mask = MemoryAccess::from_bits_retain(words.first().copied().unwrap_or(0));
        let alignment = words.get(1).filter(|bytes| mask.contains(MemoryAccess::ALIGNED) && bytes.is_power_of_two());
        let plain = MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER;
        let rest = words.get(1 + mask.difference(plain).bits().count_ones() as usize..).unwrap_or_default();
        (Access { volatile: mask.contains(MemoryAccess::VOLATILE), alignment: alignment.copied() }, rest)
    }

    fn alignment_for(self, ty: &Type) -> u64 {
        self.alignment.map_or(ty.footprint().alignment, u64::from)
    }
}

impl Body<'_, '_> {
    pub(super) fn memory(&mut self, instruction: &Instruction) -> Outcome {
        Ok(Some(match instruction.op {
            Op::Variable => self.variable(instruction)?,
            Op::VariableLengthArrayINTEL => match self.operand(instruction, 0)?.unsigned() {
                Some(length) => self.allocate(instruction, length)?,
                None => return Err(unsupported!("a private array of variable length")),
            },
            Op::Load => {
                let (ty, (volatile, alignment)) = (self.result_type(instruction)?, self.access(instruction, 1)?);
                let (pointer, alignment) = (self.operand(instruction, 0)?, alignment.alignment_for(&ty));
                emit!(self, &ty, "load{volatile} {ty}, {pointer}, align {alignment}")
            }
            Op::Store => {
                let ([pointer, value], (volatile, access)) =
                    (self.operands(instruction, 0)?, self.access(instruction, 2)?);
                state!(self, "store{volatile} {value}, {pointer}, align {}", access.alignment_for(&value.ty))
            }
            Op::CopyMemory | Op::CopyMemorySized => self.copy(instruction)?,
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                self.access_chain(instruction)?
            }
            Op::PtrDiff => self.difference(instruction)?,
            Op::SizeOf => {
                let size = self.unit.pointee(&self.operand(instruction, 0)?.ty)?.footprint().size;
                Value::number(&self.result_type(instruction)?, size)
            }
            Op::SaveMemoryINTEL => Value::zero(&self.result_type(instruction)?),
            Op::RestoreMemoryINTEL | Op::LifetimeStart | Op::LifetimeStop | Op::SubgroupBlockPrefetchINTEL => {
                Value::void()
            }
            _ => return Ok(None),
        }))
    }

    /// The `volatile` keyword, if it applies, and the memory operands from `start` on.
    fn access(&self, instruction: &Instruction, start: usize) -> Result<(&'static str, Access)> {
        let (access, _) = Access::read(instruction.rest(start));
        let volatile = access.volatile || self.unit.module.is_decorated(instruction.word(0)?, Decoration::Volatile);
        Ok((if volatile { " volatile" } else { "" }, access))
    }

    fn allocate(&mut self, instruction: &Instruction, count: u64) -> Result<Value> {
        let pointer = self.result_type(instruction)?;
        let mut ty = self.unit.pointee(&pointer)?;
        if count != 1 {
            ty = Type::Array(ty.into(), count);
        }
        let address = self.register(&pointer);
        put!(self.allocations, "  {} = alloca {ty}, align {}", address.text, self.unit.alignment(instruction, &ty));
        Ok(address)
    }

    fn variable(&mut self, instruction: &Instruction) -> Result<Value> {
        let address = self.allocate(instruction, 1)?;
        if let Some(initializer) = instruction.optional(1) {
            state!(self, "store {}, {address}", self.value(initializer)?);
        }
        Ok(address)
    }

    fn copy(&mut self, instruction: &Instruction) -> Result<Value> {
        let [target, source] = self.operands(instruction, 0)?;
        let (size, words) = match instruction.op {
            Op::CopyMemory => {
                (Value::number(&Type::LONG, self.unit.pointee(&target.ty)?.footprint().size), instruction.rest(2))
            }
            _ => (self.as_size(&self.operand(instruction, 2)?), instruction.rest(3)),
        };
        let (writing, rest) = Access::read(words);
        let reading = if rest.is_empty() { writing } else { Access::read(rest).0 };
        let name = format!("llvm.memcpy.p{}.p{}.i64", target.ty.space()? as u32, source.ty.space()? as u32);
        let declaration = format!("declare void @{name}({}, {}, i64, i1)", target.ty, source.ty);
        self.unit.symbols.import(&name, || declaration);
        // With one set of operands, the LLVM translator gives the target's alignment alone.
        let source_alignment = if rest.is_empty() { None } else { reading.alignment };
        let [target, source] = [(target, writing.alignment), (source, source_alignment)]
            .map(|(pointer, alignment)| format!("{} align {} {}", pointer.ty, alignment.unwrap_or(1), pointer.text));
        Ok(state!(self, "call void @{name}({target}, {source}, {size}, i1 {})", writing.volatile || reading.volatile))
    }

    /// The indices of an access chain, the first of which steps over whole pointees.
    pub(super) fn chain_indices(&self, instruction: &Instruction) -> Result<Vec<Value>> {
        let mut indices = self.remaining_operands(instruction, 1)?;
        if matches!(instruction.op, Op::AccessChain | Op::InBoundsAccessChain) {
            indices.insert(0, Value::int(0));
        }
        Ok(indices)
    }

    fn access_chain(&mut self, instruction: &Instruction) -> Result<Value> {
        let base = self.operand(instruction, 0)?;
        let (pointee, indices) = self.unit.element_path(&base.ty, &self.chain_indices(instruction)?)?;
        let in_bounds = matches!(instruction.op, Op::InBoundsAccessChain | Op::InBoundsPtrAccessChain);
        let flag = if in_bounds { " inbounds" } else { "" };
        Ok(emit!(self, &base.ty, "getelementptr{flag} {pointee}, {base}, {indices}"))
    }

    fn difference(&mut self, instruction: &Instruction) -> Result<Value> {
        let pointers: [Value; 2] = self.operands(instruction, 0)?;
        let size = self.unit.pointee(&pointers[0].ty)?.footprint().size;
        let [left, right] = pointers.map(|pointer| self.cast("ptrtoint", &pointer, &Type::LONG));
        let bytes = self.binary("sub", &left, &right);
        let elements = self.with_number("sdiv", &bytes, size.max(1));
        Ok(self.resize(&elements, &self.result_type(instruction)?, true))
    }

    pub(super) fn in_space(&mut self, pointer: &Value, space: Space) -> Value {
        self.reinterpret(pointer, &Type::Pointer(space, 0))
    }
}
