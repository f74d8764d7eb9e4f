//! Writes single LLVM instructions.

use super::Body;
use crate::error::Result;
use crate::llvm::mangle::{Argument, mangle};
use crate::llvm::{Type, Value, list, put};
use std::cmp::Ordering;

/// Writes an instruction with a result of the given type.
macro_rules! emit {
    ($body:expr, $ty:expr, $($text:tt)*) => {{
        let text = format!($($text)*);
        $body.write($ty, &text)
    }};
}

/// Writes an instruction without a result.
macro_rules! state {
    ($body:expr, $($text:tt)*) => { $crate::body::builder::emit!($body, &$crate::llvm::Type::Void, $($text)*) };
}

pub(super) use {emit, state};

impl Body<'_, '_> {
    pub(super) fn register(&mut self, ty: &Type) -> Value {
        self.registers += 1;
        Value::new(ty, format!("%v{}", self.registers))
    }

    pub(super) fn write(&mut self, ty: &Type, instruction: &str) -> Value {
        let result = if *ty == Type::Void { Value::void() } else { self.register(ty) };
        let assignment = if result.text.is_empty() { "" } else { " = " };
        match self.debug.as_mut().map(|debug| debug.location(&mut self.unit.debug, &mut self.unit.metadata)) {
            Some(location) => put!(self.text, "  {}{assignment}{instruction}, !dbg {location}", result.text),
            None => put!(self.text, "  {}{assignment}{instruction}", result.text),
        }
        result
    }

    pub(super) fn binary(&mut self, op: &str, left: &Value, right: &Value) -> Value {
        emit!(self, &left.ty, "{op} {left}, {}", right.text)
    }

    /// An operation whose second operand is the same number in every component.
    pub(super) fn with_number(&mut self, op: &str, left: &Value, right: u64) -> Value {
        self.binary(op, left, &Value::number(&left.ty, right))
    }

    /// `test` is the instruction and its predicate.
    pub(super) fn compare(&mut self, test: &str, left: &Value, right: &Value) -> Value {
        emit!(self, &Type::BOOL.times(left.ty.component_count()), "{test} {left}, {}", right.text)
    }

    pub(super) fn compare_with(&mut self, predicate: &str, left: &Value, right: u64) -> Value {
        self.compare(&format!("icmp {predicate}"), left, &Value::number(&left.ty, right))
    }

    pub(super) fn select(&mut self, condition: &Value, yes: &Value, no: &Value) -> Value {
        emit!(self, &yes.ty, "select {condition}, {yes}, {no}")
    }

    pub(super) fn cast(&mut self, op: &str, value: &Value, ty: &Type) -> Value {
        emit!(self, ty, "{op} {value} to {ty}")
    }

    /// Changes the width of integers or of reals.
    pub(super) fn resize(&mut self, value: &Value, ty: &Type, signed: bool) -> Value {
        let op = match (ty.bits().cmp(&value.ty.bits()), ty.is_real()) {
            (Ordering::Equal, _) => return value.clone(),
            (Ordering::Less, false) => "trunc",
            (Ordering::Less, true) => "fptrunc",
            (Ordering::Greater, true) => "fpext",
            (Ordering::Greater, false) if signed => "sext",
            (Ordering::Greater, false) => "zext",
        };
        self.cast(op, value, ty)
    }

    pub(super) fn as_uint(&mut self, value: &Value) -> Value {
        self.resize(value, &Type::INT, false)
    }

    pub(super) fn as_size(&mut self, value: &Value) -> Value {
        self.resize(value, &Type::LONG, false)
    }

    /// The components of a vector, or a scalar alone.
    pub(super) fn components(&mut self, value: &Value) -> Vec<Value> {
        match &value.ty {
            Type::Vector(scalar, length) => {
                (0..*length).map(|index| emit!(self, scalar, "extractelement {value}, i32 {index}")).collect()
            }
            _ => vec![value.clone()],
        }
    }

    /// The reverse of [`Self::components`]. Components beyond those given are zero, and spare components are dropped.
    pub(super) fn assemble(&mut self, ty: &Type, components: &[Value]) -> Value {
        if ty.component_count() == 1 {
            return components.first().cloned().unwrap_or_else(|| Value::zero(ty));
        }
        (0..ty.component_count()).zip(components).fold(Value::zero(ty), |vector, (index, component)| {
            emit!(self, ty, "insertelement {vector}, {component}, i32 {index}")
        })
    }

    /// The same components in a vector of another length.
    pub(super) fn with_component_count(&mut self, value: &Value, length: u32) -> Value {
        if value.ty.component_count() == length {
            return value.clone();
        }
        let components = self.components(value);
        self.assemble(&value.ty.scalar().times(length), &components)
    }

    /// Combines the components of a vector from first to last.
    pub(super) fn reduce(&mut self, op: &str, value: &Value) -> Value {
        let components = self.components(value);
        components[1..].iter().fold(components[0].clone(), |total, next| self.binary(op, &total, next))
    }

    /// Calls a function of OpenCL C.
    pub(super) fn built_in(&mut self, name: &str, result: &Type, arguments: &[Argument]) -> Result<Value> {
        let values: Vec<Value> = arguments.iter().map(|argument| argument.value.clone()).collect();
        Ok(self.library_call(&mangle(name, arguments)?, result, &values))
    }

    /// Calls an intrinsic that is overloaded on the one type of its operands and its result.
    pub(super) fn intrinsic(&mut self, name: &str, operands: &[Value]) -> Value {
        let ty = &operands[0].ty;
        let length = if ty.component_count() == 1 { String::new() } else { format!("v{}", ty.component_count()) };
        let kind = if ty.is_real() { 'f' } else { 'i' };
        self.library_call(&format!("llvm.{name}.{length}{kind}{}", ty.bits()), ty, operands)
    }

    pub(super) fn library_call(&mut self, name: &str, result: &Type, operands: &[Value]) -> Value {
        let symbol = self.unit.symbols.library_function(name, |symbol| {
            let parameters = list(operands.iter().map(|operand| &operand.ty));
            format!("declare {} {result} {}({parameters}) convergent nounwind", symbol.convention(), symbol.reference())
        });
        emit!(self, result, "call {} {result} {}({})", symbol.convention(), symbol.reference(), list(operands))
    }
}
