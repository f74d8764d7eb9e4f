//! Calls of functions and of primitives.

use crate::function::FunctionLifter;
use crate::slots::{Scalars, slots};
use crate::{Result, unsupported};
use smallvec::smallvec;
use softwarp_abi::launch::Service;
use softwarp_ir::*;
use softwarp_llvm::{self as llvm, ValueKind};

impl<'m> FunctionLifter<'_, 'm> {
    pub fn call(&mut self, call: llvm::Value<'m>) -> Result<Scalars> {
        let callee = call.callee().expect("this is a call");
        match callee.kind() {
            ValueKind::LLVMFunctionValueKind => {}
            ValueKind::LLVMInlineAsmValueKind => return unsupported("inline assembly"),
            _ => return unsupported("a call through a pointer"),
        }
        let name = callee.name();
        if let Some(intrinsic) = name.strip_prefix("llvm.") {
            return self.intrinsic(call, intrinsic);
        }
        match (callee.is_declaration(), name.strip_prefix("__softwarp_")) {
            (true, Some(primitive)) => self.primitive(call, primitive),
            (true, None) => unsupported(format_args!("a call of `{name}`, which has no definition")),
            (false, _) => self.call_function(call, callee),
        }
    }

    fn call_function(&mut self, call: llvm::Value<'m>, callee: llvm::Value<'m>) -> Result<Scalars> {
        let (name, operands) = (callee.name(), call.operands());
        if call.call_type() != callee.value_type() || operands.len() != callee.parameter_count() {
            return unsupported(format_args!("a call of `{name}` that does not match its parameters"));
        }
        if (0..operands.len()).any(|argument| call.by_value_type(argument).is_some()) {
            return unsupported(format_args!("a `byval` argument of `{name}`"));
        }
        let arguments = self.all_scalars(&operands)?.to_vec();
        let whole = self.code.emit(Op::Call(self.shared.function(callee), arguments), Type::Void);
        Ok(slots(call.ty())?
            .iter()
            .zip(0..)
            .map(|(slot, index)| self.code.emit(Op::Part(whole, index), slot.ty))
            .collect())
    }

    fn primitive(&mut self, call: llvm::Value<'m>, name: &str) -> Result<Scalars> {
        let arguments = self.all_scalars(&call.operands())?;
        let wanted: Vec<Type> = slots(call.ty())?.iter().map(|slot| slot.ty).collect();
        let Some((op, ty)) = self.primitive_op(name, &arguments) else {
            return unsupported(format_args!("the primitive `__softwarp_{name}` with these arguments"));
        };
        if !op.is_arithmetic() && !matches!(op, Op::Host(..)) {
            self.require_entry(name)?;
        }
        let value = if op.is_leaf() { self.code.leaf(op, ty) } else { self.code.emit(op, ty) };
        match wanted[..] {
            [] => Ok(Scalars::new()),
            [only] if only == ty => Ok(smallvec![value]),
            _ => unsupported(format_args!("`{}` as the result of `__softwarp_{name}`", call.ty())),
        }
    }

    fn primitive_op(&mut self, name: &str, arguments: &[Value]) -> Option<(Op, Type)> {
        // A suffix tells apart the declarations of one service with different operands.
        if let Ok(service) = name.split('.').next()?.parse::<Service>() {
            return Some((Op::Host(service, arguments.to_vec()), Type::I64));
        }
        if let Ok(query) = name.parse::<Query>() {
            let dimension = match query {
                Query::WorkDim | Query::LocalLinearId | Query::SubGroupId | Query::SubGroupLocalId => 0,
                _ => self.code.as_constant(*arguments.first()?).filter(|&dimension| dimension < 3)?,
            };
            return Some((Op::Query(query, dimension as u8), Type::I64));
        }
        Some(match (name, arguments) {
            ("barrier", &[flags]) => (Op::Barrier(flags), Type::Void),
            ("sub_group_barrier", &[flags]) => (Op::SubGroupBarrier(flags), Type::Void),
            ("sub_group_meet", []) => (Op::SubGroupBarrier(self.code.constant(Type::I32, 0)), Type::Void),
            ("rsqrt_f32", &[a]) if self.code.ty(a) == Type::F32 => (Op::Unary(UnaryOp::Rsqrt, a), Type::F32),
            ("ballot", &[condition]) => (Op::Ballot(self.code.is_non_zero(condition)), Type::I64),
            ("space_of", &[pointer]) => (Op::SpaceOf(pointer), Type::I32),
            ("group_scratch", []) => (Op::Variable(self.shared.group_scratch()), Type::Ptr),
            _ => (typed_primitive(name.rsplit_once('_')?.0, arguments)?, self.code.ty(arguments[0])),
        })
    }
}

/// The primitives whose names end in a type, which `stem` leaves out.
fn typed_primitive(stem: &str, arguments: &[Value]) -> Option<Op> {
    match (stem, arguments) {
        ("shuffle", &[value, lane]) => Some(Op::Shuffle { value, lane }),
        (_, &[a, b]) => Some(Op::Binary(stem.parse().ok()?, a, b)),
        (_, &[value]) => [Combine::Reduce, Combine::InclusiveScan]
            .into_iter()
            .find_map(|kind| Some(Op::Combine(kind, stem.strip_prefix(&format!("{kind}_"))?.parse().ok()?, value))),
        _ => None,
    }
}
