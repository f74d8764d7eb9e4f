//! The few ways in which generated built-ins handle values. Each checks its types: a module may declare anything.

use super::Failure;
use inkwell::IntPredicate;
use inkwell::builder::Builder;
use inkwell::context::ContextRef;
use inkwell::types::{BasicType, BasicTypeEnum, IntType, VectorType};
use inkwell::values::{BasicValue, BasicValueEnum, FunctionValue, IntValue, PointerValue, VectorValue};

pub type Value<'c> = BasicValueEnum<'c>;

pub struct Writer<'c> {
    pub context: ContextRef<'c>,
    pub builder: Builder<'c>,
}

/// Narrows a value or a type to the kind that a built-in must have there.
pub fn expect<T: TryFrom<U>, U>(found: U) -> Result<T, Failure> {
    found.try_into().map_err(|_| Failure::Types)
}

impl<'c> Writer<'c> {
    pub fn new(context: ContextRef<'c>) -> Self {
        Self { context, builder: context.create_builder() }
    }

    pub fn word(&self, value: u32) -> IntValue<'c> {
        self.context.i64_type().const_int(value.into(), false)
    }

    /// Converts between the forms in which producers pass one thing: address spaces, truth values, samplers, sizes.
    pub fn coerce(&self, value: Value<'c>, target: BasicTypeEnum<'c>) -> Result<Value<'c>, Failure> {
        use BasicTypeEnum::{IntType, PointerType};
        let builder = &self.builder;
        Ok(match (value, target) {
            _ if value.get_type() == target => value,
            (Value::PointerValue(from), PointerType(to)) => builder.build_address_space_cast(from, to, "")?.into(),
            (Value::PointerValue(from), IntType(to)) => builder.build_ptr_to_int(from, to, "")?.into(),
            (Value::IntValue(from), PointerType(to)) => builder.build_int_to_ptr(from, to, "")?.into(),
            (Value::IntValue(from), IntType(to)) if to.get_bit_width() == 1 => {
                builder.build_int_compare(IntPredicate::NE, from, from.get_type().const_zero(), "")?.into()
            }
            (Value::IntValue(from), IntType(to)) => builder.build_int_cast_sign_flag(from, to, false, "")?.into(),
            _ => return Err(Failure::Types),
        })
    }

    pub fn to_word(&self, value: Value<'c>) -> Result<IntValue<'c>, Failure> {
        expect(self.coerce(value, self.context.i64_type().into())?)
    }

    pub fn call(&self, callee: FunctionValue<'c>, arguments: &[Value<'c>]) -> Result<Option<Value<'c>>, Failure> {
        if callee.count_params() as usize != arguments.len() {
            return Err(Failure::Types);
        }
        let pairs = arguments.iter().zip(callee.get_param_iter());
        let coerced = pairs.map(|(argument, parameter)| Ok(self.coerce(*argument, parameter.get_type())?.into()));
        let call = self.builder.build_call(callee, &coerced.collect::<Result<Vec<_>, Failure>>()?, "")?;
        call.set_call_convention(callee.get_call_conventions());
        Ok(call.try_as_basic_value().basic())
    }

    /// A vector's component. A scalar stands for all components.
    pub fn component(&self, value: Value<'c>, index: u32) -> Result<Value<'c>, Failure> {
        match value {
            Value::VectorValue(vector) => Ok(self.builder.build_extract_element(vector, self.word(index), "")?),
            scalar => Ok(scalar),
        }
    }

    pub fn components(&self, value: Value<'c>) -> Result<Vec<Value<'c>>, Failure> {
        let width = VectorValue::try_from(value).map_or(1, |vector| vector.get_type().get_size());
        (0..width).map(|index| self.component(value, index)).collect()
    }

    /// Makes a vector, or a scalar, from its components.
    pub fn assemble(
        &self,
        whole: BasicTypeEnum<'c>,
        mut component: impl FnMut(u32) -> Result<Value<'c>, Failure>,
    ) -> Result<Value<'c>, Failure> {
        let Ok(whole) = VectorType::try_from(whole) else { return self.coerce(component(0)?, whole) };
        let mut vector = whole.get_poison();
        for index in 0..whole.get_size() {
            let element = self.coerce(component(index)?, whole.get_element_type())?;
            vector = self.builder.build_insert_element(vector, element, self.word(index), "")?;
        }
        Ok(vector.into())
    }

    pub fn is_negative(&self, value: Value<'c>) -> Result<IntValue<'c>, Failure> {
        let value: IntValue = expect(value)?;
        Ok(self.builder.build_int_compare(IntPredicate::SLT, value, value.get_type().const_zero(), "")?)
    }

    pub fn select(&self, condition: IntValue<'c>, yes: Value<'c>, no: Value<'c>) -> Result<Value<'c>, Failure> {
        Ok(self.builder.build_select(condition, yes, self.coerce(no, yes.get_type())?, "")?)
    }

    pub fn offset(
        &self,
        base: PointerValue<'c>,
        element: impl BasicType<'c>,
        index: IntValue<'c>,
    ) -> Result<PointerValue<'c>, Failure> {
        // SAFETY: a single index is valid for any sized element type.
        Ok(unsafe { self.builder.build_in_bounds_gep(element, base, &[index], "") }?)
    }

    pub fn load(&self, loaded: BasicTypeEnum<'c>, address: PointerValue<'c>, align: u32) -> Result<Value<'c>, Failure> {
        let value = self.builder.build_load(loaded, address, "")?;
        value.as_instruction_value().ok_or(Failure::Types)?.set_alignment(align).map_err(|_| Failure::Types)?;
        Ok(value)
    }

    pub fn store(&self, value: Value<'c>, address: PointerValue<'c>, align: u32) -> Result<(), Failure> {
        self.builder.build_store(address, value)?.set_alignment(align).map_err(|_| Failure::Types)
    }

    /// The integer type as wide as a number's.
    pub fn bits_of(&self, number: BasicTypeEnum<'c>) -> Result<IntType<'c>, Failure> {
        match number {
            BasicTypeEnum::IntType(integer) if matches!(integer.get_bit_width(), 8 | 16 | 32 | 64) => Ok(integer),
            BasicTypeEnum::FloatType(real) => Ok(self.integer(real.get_bit_width() as u8)),
            _ => Err(Failure::Types),
        }
    }

    pub fn integer(&self, bits: u8) -> IntType<'c> {
        match bits {
            8 => self.context.i8_type(),
            16 => self.context.i16_type(),
            32 => self.context.i32_type(),
            _ => self.context.i64_type(),
        }
    }
}
