//! The few ways in which generated built-ins handle values. Each checks its types: a module may declare anything.

use super::{LinkError, require};
use softwarp_llvm::{Builder, IntPredicate, Type, Value};

pub struct Emitter<'m> {
    pub builder: Builder<'m>,
}

impl<'m> Emitter<'m> {
    pub fn integer_type(&self, bits: u32) -> Type<'m> {
        self.builder.module().integer_type(bits)
    }

    pub fn word(&self, value: u32) -> Value<'m> {
        self.integer_type(64).constant(value.into())
    }

    /// Converts between the forms in which producers pass one thing: address spaces, truth values, samplers, sizes.
    pub fn coerce(&self, value: Value<'m>, target: Type<'m>) -> Result<Value<'m>, LinkError> {
        if value.ty() == target {
            return Ok(value);
        }
        let is_word = |ty: Type| ty.is_integer() || ty.is_pointer();
        require(is_word(value.ty()) && is_word(target))?;
        if value.ty().is_integer() && target == self.integer_type(1) {
            return Ok(self.is_not_zero(value));
        }
        Ok(self.builder.convert(value, target))
    }

    pub fn to_word(&self, value: Value<'m>) -> Result<Value<'m>, LinkError> {
        self.coerce(value, self.integer_type(64))
    }

    pub fn call(&self, callee: Value<'m>, arguments: &[Value<'m>]) -> Result<Value<'m>, LinkError> {
        require(callee.parameter_count() == arguments.len())?;
        let pairs = arguments.iter().zip(callee.parameters());
        let coerced = pairs.map(|(&argument, parameter)| self.coerce(argument, parameter.ty()));
        Ok(self.builder.call(callee, &coerced.collect::<Result<Vec<_>, _>>()?))
    }

    /// A scalar stands for all components.
    pub fn component(&self, value: Value<'m>, index: u32) -> Value<'m> {
        if value.ty().is_vector() { self.builder.extract(value, index) } else { value }
    }

    pub fn components(&self, value: Value<'m>) -> Vec<Value<'m>> {
        (0..value.ty().components()).map(|index| self.component(value, index)).collect()
    }

    /// Makes a vector, or a scalar, from its components.
    pub fn assemble(
        &self,
        whole: Type<'m>,
        mut component: impl FnMut(u32) -> Result<Value<'m>, LinkError>,
    ) -> Result<Value<'m>, LinkError> {
        if !whole.is_vector() {
            return self.coerce(component(0)?, whole);
        }
        let mut vector = whole.poison();
        for index in 0..whole.components() {
            vector = self.builder.insert(vector, self.coerce(component(index)?, whole.scalar())?, index);
        }
        Ok(vector)
    }

    pub fn is_not_zero(&self, integer: Value<'m>) -> Value<'m> {
        self.builder.compare(IntPredicate::LLVMIntNE, integer, integer.ty().zero())
    }

    pub fn is_negative(&self, value: Value<'m>) -> Result<Value<'m>, LinkError> {
        require(value.ty().is_integer())?;
        Ok(self.builder.compare(IntPredicate::LLVMIntSLT, value, value.ty().zero()))
    }

    pub fn select(&self, condition: Value<'m>, yes: Value<'m>, no: Value<'m>) -> Result<Value<'m>, LinkError> {
        Ok(self.builder.select(condition, yes, self.coerce(no, yes.ty())?))
    }

    /// The address of a number in an array of those that have `bits`.
    pub fn element_address(&self, array: Value<'m>, bits: u32, index: Value<'m>) -> Result<Value<'m>, LinkError> {
        require(array.ty().is_pointer() && matches!(bits, 8 | 16 | 32 | 64))?;
        Ok(self.builder.element_address(array, self.integer_type(bits), index))
    }
}
