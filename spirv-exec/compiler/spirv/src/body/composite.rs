//! Vectors, arrays and structs as values.

use super::builder::emit;
use super::{Body, Outcome};
use crate::error::{Error, Result, damaged};
use crate::input::Instruction;
use crate::llvm::{Type, Value, list};
use rspirv::spirv::Op;

const LONGEST_PATH: usize = 256;

impl Body<'_, '_> {
    pub(super) fn composite(&mut self, instruction: &Instruction) -> Outcome {
        let ty = || self.result_type(instruction);
        Ok(Some(match instruction.op {
            Op::Undef => Value::undefined(&ty()?),
            Op::CopyObject | Op::ExpectKHR => self.operand(instruction, 0)?,
            Op::CopyLogical => self.copy_logical(&self.operand(instruction, 0)?, &ty()?)?,
            Op::CompositeExtract => {
                let whole = self.operand(instruction, 0)?;
                instruction.rest(1).iter().try_fold(whole, |whole, &index| self.extract(&whole, index.into()))?
            }
            Op::CompositeInsert if instruction.operands.len() > LONGEST_PATH => {
                return Err(Error::TooLarge("a type is nested more than 255 deep"));
            }
            Op::CompositeInsert => {
                let [part, whole] = self.operands(instruction, 0)?;
                self.insert(&whole, &part, instruction.rest(2))?
            }
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
                self.construct(&ty()?, &self.remaining_operands(instruction, 0)?)?
            }
            Op::VectorExtractDynamic => {
                let [vector, index] = self.operands(instruction, 0)?;
                emit!(self, &ty()?, "extractelement {vector}, {index}")
            }
            Op::VectorInsertDynamic => {
                let [vector, component, index] = self.operands(instruction, 0)?;
                emit!(self, &ty()?, "insertelement {vector}, {component}, {index}")
            }
            Op::VectorShuffle => self.shuffle(instruction)?,
            _ => return Ok(None),
        }))
    }

    fn extract(&mut self, whole: &Value, index: u64) -> Result<Value> {
        let ty = whole.ty.member(index)?;
        Ok(match whole.ty {
            Type::Vector(..) => emit!(self, ty, "extractelement {whole}, i32 {index}"),
            _ => emit!(self, ty, "extractvalue {whole}, {index}"),
        })
    }

    fn insert(&mut self, whole: &Value, part: &Value, path: &[u32]) -> Result<Value> {
        let Some((&index, deeper)) = path.split_first() else { return Ok(part.clone()) };
        let mut member = part.clone();
        if !deeper.is_empty() {
            member = self.extract(whole, index.into())?;
            member = self.insert(&member, part, deeper)?;
        }
        Ok(match whole.ty {
            Type::Vector(..) => emit!(self, &whole.ty, "insertelement {whole}, {member}, i32 {index}"),
            _ => emit!(self, &whole.ty, "insertvalue {whole}, {member}, {index}"),
        })
    }

    fn construct(&mut self, ty: &Type, parts: &[Value]) -> Result<Value> {
        if let Type::Vector(_, length) = ty {
            let components: Vec<Value> =
                parts.iter().take(*length as usize).flat_map(|part| self.components(part)).collect();
            return Ok(self.assemble(ty, &components));
        }
        (0..).zip(parts).try_fold(Value::undefined(ty), |whole, (index, part)| self.insert(&whole, part, &[index]))
    }

    /// Copies between types that differ only in the names of their structs.
    fn copy_logical(&mut self, value: &Value, ty: &Type) -> Result<Value> {
        let count = match ty {
            _ if value.ty == *ty => return Ok(value.clone()),
            Type::Array(_, length) => *length,
            Type::Struct(definition) => definition.members.len() as u64,
            _ => return Ok(value.clone()),
        };
        let mut parts = Vec::new();
        for index in 0..count {
            let written = self.text.len();
            let part = self.extract(value, index)?;
            self.unit.charge(self.text.len() - written)?;
            parts.push(self.copy_logical(&part, ty.member(index)?)?);
        }
        self.construct(ty, &parts)
    }

    /// LLVM's shuffle takes two vectors of one length.
    fn shuffle(&mut self, instruction: &Instruction) -> Result<Value> {
        let [first, second] = self.operands(instruction, 0)?;
        let (split, total) = (first.ty.component_count(), first.ty.component_count() + second.ty.component_count());
        let length = split.max(second.ty.component_count());
        let mask = instruction.rest(2).iter().map(|&index| match index {
            u32::MAX => Ok(Value::undefined(&Type::INT)),
            _ if index < split => Ok(Value::int(index)),
            _ if index < total => Ok(Value::int(index - split + length)),
            _ => Err(damaged!("a shuffle takes component {index} of {total}")),
        });
        let mask = mask.collect::<Result<Vec<_>>>()?;
        let (first, second) = (self.with_component_count(&first, length), self.with_component_count(&second, length));
        let ty = self.result_type(instruction)?;
        Ok(emit!(self, &ty, "shufflevector {first}, {second}, <{} x i32> <{}>", mask.len(), list(&mask)))
    }
}
