//! Built-in variables. They have no storage: a pointer into one is followed to its loads, which become calls.

use super::Body;
use super::builder::emit;
use crate::error::{Result, unsupported};
use crate::input::{Id, Instruction};
use crate::llvm::mangle::Argument;
use crate::llvm::{Type, Value};
use rspirv::spirv::{BuiltIn, Op};

#[derive(Clone)]
pub struct BuiltInPointer {
    built_in: BuiltIn,
    /// The type of the variable's address, and that of this pointer.
    variable: Type,
    ty: Type,
    /// In bytes; `None` for the start.
    offset: Option<Value>,
}

enum QueryForm {
    ByDimension,
    Size,
    Count,
    Mask,
}

fn function(built_in: BuiltIn) -> Result<(&'static str, QueryForm)> {
    use BuiltIn::*;
    Ok(match built_in {
        GlobalInvocationId => ("get_global_id", QueryForm::ByDimension),
        LocalInvocationId => ("get_local_id", QueryForm::ByDimension),
        WorkgroupId => ("get_group_id", QueryForm::ByDimension),
        GlobalSize => ("get_global_size", QueryForm::ByDimension),
        WorkgroupSize => ("get_local_size", QueryForm::ByDimension),
        EnqueuedWorkgroupSize => ("get_enqueued_local_size", QueryForm::ByDimension),
        NumWorkgroups => ("get_num_groups", QueryForm::ByDimension),
        GlobalOffset => ("get_global_offset", QueryForm::ByDimension),
        GlobalLinearId => ("get_global_linear_id", QueryForm::Size),
        LocalInvocationIndex => ("get_local_linear_id", QueryForm::Size),
        WorkDim => ("get_work_dim", QueryForm::Count),
        SubgroupSize => ("get_sub_group_size", QueryForm::Count),
        SubgroupMaxSize => ("get_max_sub_group_size", QueryForm::Count),
        NumSubgroups => ("get_num_sub_groups", QueryForm::Count),
        NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", QueryForm::Count),
        SubgroupId => ("get_sub_group_id", QueryForm::Count),
        SubgroupLocalInvocationId => ("get_sub_group_local_id", QueryForm::Count),
        SubgroupEqMask => ("get_sub_group_eq_mask", QueryForm::Mask),
        SubgroupGeMask => ("get_sub_group_ge_mask", QueryForm::Mask),
        SubgroupGtMask => ("get_sub_group_gt_mask", QueryForm::Mask),
        SubgroupLeMask => ("get_sub_group_le_mask", QueryForm::Mask),
        SubgroupLtMask => ("get_sub_group_lt_mask", QueryForm::Mask),
        _ => return Err(unsupported!("the built-in variable {built_in:?}")),
    })
}

impl Body<'_, '_> {
    pub(super) fn built_in_pointer(&self, id: Id) -> Option<BuiltInPointer> {
        self.built_in_pointers.get(&id).cloned().or_else(|| {
            let (built_in, ty) = self.unit.built_in_variables.get(&id)?;
            Some(BuiltInPointer { built_in: *built_in, variable: ty.clone(), ty: ty.clone(), offset: None })
        })
    }

    /// Handles an instruction that casts, indexes or loads such a pointer, and says whether it was one.
    pub(super) fn follow_built_in(&mut self, instruction: &Instruction) -> Result<bool> {
        let Some(mut pointer) = instruction.optional(0).and_then(|id| self.built_in_pointer(id)) else {
            return Ok(false);
        };
        match instruction.op {
            Op::Load => {
                let value = self.load_built_in(&pointer, &self.result_type(instruction)?)?;
                self.values.insert(instruction.id, value);
                return Ok(true);
            }
            Op::Bitcast | Op::CopyObject | Op::PtrCastToGeneric | Op::GenericCastToPtr => {}
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                pointer.offset = Some(self.offset_after(&pointer, &self.chain_indices(instruction)?)?);
            }
            _ => return Ok(false),
        }
        pointer.ty = self.result_type(instruction)?;
        self.built_in_pointers.insert(instruction.id, pointer);
        Ok(true)
    }

    fn offset_after(&mut self, pointer: &BuiltInPointer, indices: &[Value]) -> Result<Value> {
        let mut offset = pointer.offset.clone().unwrap_or(Value::zero(&Type::LONG));
        let mut stepped = Type::Array(self.unit.pointee(&pointer.ty)?.into(), 0);
        for index in indices {
            stepped = stepped.member(0)?.clone();
            let index = self.resize(index, &Type::LONG, true);
            let bytes = self.with_number("mul", &index, stepped.footprint().size);
            offset = self.binary("add", &offset, &bytes);
        }
        Ok(offset)
    }

    fn load_built_in(&mut self, pointer: &BuiltInPointer, ty: &Type) -> Result<Value> {
        let stored = self.unit.pointee(&pointer.variable)?;
        let whole = self.query(pointer.built_in)?;
        let whole = self.resize(&whole, &stored.scalar().times(whole.ty.component_count()), false);
        let part = match &pointer.offset {
            Some(offset) if whole.ty.component_count() > 1 && ty.component_count() == 1 => {
                let index = self.with_number("udiv", offset, stored.scalar().footprint().size);
                emit!(self, stored.scalar(), "extractelement {whole}, {index}")
            }
            _ => self.with_component_count(&whole, ty.component_count()),
        };
        Ok(self.resize(&part, ty, false))
    }

    pub(super) fn query(&mut self, built_in: BuiltIn) -> Result<Value> {
        let (name, form) = function(built_in)?;
        match form {
            QueryForm::Size => self.built_in(name, &Type::LONG, &[]),
            QueryForm::Count => self.built_in(name, &Type::INT, &[]),
            QueryForm::Mask => self.built_in(name, &Type::INT.times(4), &[]),
            QueryForm::ByDimension => {
                let calls =
                    (0..3).map(|axis| self.built_in(name, &Type::LONG, &[Argument::unsigned(&Value::int(axis))]));
                let components = calls.collect::<Result<Vec<_>>>()?;
                Ok(self.assemble(&Type::LONG.times(3), &components))
            }
        }
    }
}
