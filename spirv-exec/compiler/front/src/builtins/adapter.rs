//! Writes the body of a built-in that the library does not define as it was declared.

use super::Failure;
use super::pieces::Pieces;
use super::recipe::{Recipe, Symbol, Transfer};
use super::signature::Parameter;
use super::writer::{Value, Writer, expect};
use inkwell::IntPredicate;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::{Linkage, Module};
use inkwell::types::{BasicTypeEnum, FunctionType, VectorType};
use inkwell::values::{FunctionValue, IntValue, PointerValue};

const LOCAL_SPACE: u16 = 3;

/// Defines a function of type `declared` that follows the recipe.
pub fn define<'c>(
    module: &Module<'c>,
    pieces: &mut Pieces<'_, 'c>,
    declared: FunctionType<'c>,
    parameters: &[Parameter],
    recipe: Recipe,
) -> Result<FunctionValue<'c>, Failure> {
    let context = module.get_context();
    let function = module.add_function("builtin", declared, Some(Linkage::Internal));
    for name in ["alwaysinline", "convergent", "nounwind"] {
        let attribute = context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0);
        function.add_attribute(AttributeLoc::Function, attribute);
    }
    let writer = Writer::new(context);
    writer.builder.position_at_end(context.append_basic_block(function, ""));
    let result = declared.get_return_type();
    let mut adapter = Adapter { writer: &writer, pieces, arguments: function.get_params(), result };
    match (adapter.follow(recipe, parameters)?, result) {
        (Some(value), Some(result)) => writer.builder.build_return(Some(&writer.coerce(value, result)?))?,
        (_, None) => writer.builder.build_return(None)?,
        (None, Some(_)) => return Err(Failure::Types),
    };
    Ok(function)
}

struct Adapter<'a, 'm, 'c> {
    writer: &'a Writer<'c>,
    pieces: &'a mut Pieces<'m, 'c>,
    arguments: Vec<Value<'c>>,
    result: Option<BasicTypeEnum<'c>>,
}

impl<'c> Adapter<'_, '_, 'c> {
    fn follow(&mut self, recipe: Recipe, parameters: &[Parameter]) -> Result<Option<Value<'c>>, Failure> {
        match recipe {
            Recipe::Call(symbol) => self.writer.call(self.pieces.declare(symbol)?, &self.arguments),
            Recipe::Componentwise { scalar, width, mask } => {
                self.componentwise(scalar, width, mask, parameters).map(Some)
            }
            Recipe::TopBits { all } => self.top_bits(all).map(Some),
            Recipe::VectorSelect => self.select().map(Some),
            Recipe::Shuffle => self.shuffle().map(Some),
            Recipe::Load(transfer) => self.load(transfer).map(Some),
            Recipe::Store(transfer) => self.store(transfer).map(|()| None),
            Recipe::Copy { scalars, width } => self.copy(scalars, width).map(Some),
            Recipe::Nothing => Ok(None),
            Recipe::Printf => Err(Failure::Types),
        }
    }

    fn operands<const N: usize>(&self) -> Result<[Value<'c>; N], Failure> {
        expect(self.arguments.as_slice())
    }

    fn vector_result(&self) -> Result<VectorType<'c>, Failure> {
        expect(self.result.ok_or(Failure::Types)?)
    }

    fn componentwise(
        &mut self,
        scalar: Symbol,
        width: u32,
        mask: bool,
        parameters: &[Parameter],
    ) -> Result<Value<'c>, Failure> {
        let (writer, callee, result) = (self.writer, self.pieces.declare(scalar)?, self.vector_result()?);
        if result.get_size() != width || parameters.len() != self.arguments.len() {
            return Err(Failure::Types);
        }
        writer.assemble(result.into(), |index| {
            let split = |(&argument, parameter): (&Value<'c>, &Parameter)| match *parameter {
                Parameter::Pointer(element, 2..) => {
                    Ok(writer.offset(expect(argument)?, writer.integer(element.bits()), writer.word(index))?.into())
                }
                _ => writer.component(argument, index),
            };
            let arguments = self.arguments.iter().zip(parameters).map(split).collect::<Result<Vec<_>, _>>()?;
            let value = writer.call(callee, &arguments)?.ok_or(Failure::Types)?;
            if !mask {
                return Ok(value);
            }
            let truth: IntValue = expect(writer.coerce(value, result.get_element_type())?)?;
            Ok(writer.builder.build_int_neg(truth, "")?.into())
        })
    }

    fn top_bits(&self, all: bool) -> Result<Value<'c>, Failure> {
        let (writer, [vector]) = (self.writer, self.operands()?);
        let mut truth = writer.context.bool_type().const_int(all.into(), false);
        for component in writer.components(vector)? {
            let bit = writer.is_negative(component)?;
            truth =
                if all { writer.builder.build_and(truth, bit, "") } else { writer.builder.build_or(truth, bit, "") }?;
        }
        Ok(truth.into())
    }

    fn select(&self) -> Result<Value<'c>, Failure> {
        let (writer, [no, yes, condition]) = (self.writer, self.operands()?);
        writer.assemble(self.vector_result()?.into(), |index| {
            let chosen = writer.is_negative(writer.component(condition, index)?)?;
            writer.select(chosen, writer.component(yes, index)?, writer.component(no, index)?)
        })
    }

    /// A tree of selects, one level for each bit of the mask that counts. It folds away for a constant mask.
    fn shuffle(&self) -> Result<Value<'c>, Failure> {
        let (writer, (&mask, sources)) = (self.writer, self.arguments.split_last().ok_or(Failure::Types)?);
        let sources = sources.iter().map(|source| writer.components(*source)).collect::<Result<Vec<_>, _>>()?.concat();
        writer.assemble(self.vector_result()?.into(), |index| {
            let position: IntValue = expect(writer.component(mask, index)?)?;
            let (mut candidates, mut bit) = (sources.clone(), 1);
            while candidates.len() > 1 {
                let tested = writer.builder.build_and(position, position.get_type().const_int(bit, false), "")?;
                let odd =
                    writer.builder.build_int_compare(IntPredicate::NE, tested, tested.get_type().const_zero(), "")?;
                let choose = |pair: &[Value<'c>]| writer.select(odd, pair[pair.len() - 1], pair[0]);
                (candidates, bit) = (candidates.chunks(2).map(choose).collect::<Result<_, _>>()?, bit * 2);
            }
            candidates.pop().ok_or(Failure::Types)
        })
    }

    /// The address, type and alignment of the memory that a transfer of `value` touches.
    fn place(
        &self,
        transfer: Transfer,
        value: BasicTypeEnum<'c>,
        offset: Value<'c>,
        base: Value<'c>,
    ) -> Result<(PointerValue<'c>, BasicTypeEnum<'c>, u32), Failure> {
        let writer = self.writer;
        let (element, stored) = match (transfer.half, writer.context.i16_type()) {
            (Some(_), half) if transfer.width == 1 => (half, half.into()),
            (Some(_), half) => (half, half.vec_type(transfer.width).into()),
            (None, _) => (writer.bits_of(expect::<VectorType, _>(value)?.get_element_type())?, value),
        };
        let index = writer.builder.build_int_nsw_mul(writer.to_word(offset)?, writer.word(transfer.stride), "")?;
        Ok((writer.offset(expect(base)?, element, index)?, stored, element.get_bit_width() / 8))
    }

    /// Halves are converted through a private copy, which dissolves, so that memory sees one wide access.
    fn load(&mut self, transfer: Transfer) -> Result<Value<'c>, Failure> {
        let (writer, [offset, base], result) = (self.writer, self.operands()?, self.result.ok_or(Failure::Types)?);
        let (address, stored, align) = self.place(transfer, result, offset, base)?;
        let loaded = writer.load(stored, address, align)?;
        let Some(half) = transfer.half else { return Ok(loaded) };
        let (convert, copy) = (self.pieces.declare(half)?, writer.builder.build_alloca(stored, "")?);
        writer.store(loaded, copy, align)?;
        writer.assemble(result, |index| {
            writer.call(convert, &[writer.word(index).into(), copy.into()])?.ok_or(Failure::Types)
        })
    }

    fn store(&mut self, transfer: Transfer) -> Result<(), Failure> {
        let (writer, [mut value, offset, base]) = (self.writer, self.operands()?);
        let (address, stored, align) = self.place(transfer, value.get_type(), offset, base)?;
        if let Some(half) = transfer.half {
            let (convert, copy) = (self.pieces.declare(half)?, writer.builder.build_alloca(stored, "")?);
            for index in 0..transfer.width {
                writer.call(convert, &[writer.component(value, index)?, writer.word(index).into(), copy.into()])?;
            }
            value = writer.load(stored, copy, align)?;
        }
        writer.store(value, address, align)
    }

    /// The stride applies to the side that is in global memory. The event passes through.
    fn copy(&mut self, scalars: Symbol, width: u32) -> Result<Value<'c>, Failure> {
        let one = self.writer.word(1).into();
        let (target, source, count, stride, event) = match *self.arguments {
            [target, source, count, event] => (target, source, count, one, event),
            [target, source, count, stride, event] => (target, source, count, stride, event),
            _ => return Err(Failure::Types),
        };
        let gathers = expect::<PointerValue, _>(target)?.get_type().get_address_space() == LOCAL_SPACE.into();
        let (target_stride, source_stride) = if gathers { (one, stride) } else { (stride, one) };
        let arguments = [target, target_stride, source, source_stride, count, self.writer.word(width).into()];
        self.writer.call(self.pieces.declare(scalars)?, &arguments)?;
        Ok(event)
    }
}
