//! Turns variadic calls of `printf` into the array of words that the host formats.

use super::Failure;
use super::pieces::Pieces;
use super::writer::{Value, Writer};
use inkwell::values::{BasicValue, FunctionValue, InstructionOpcode, InstructionValue, IntValue};

pub fn lower<'c>(printf: FunctionValue<'c>, pieces: &mut Pieces<'_, 'c>, writer: &Writer<'c>) -> Result<(), Failure> {
    let print = pieces.declare("__print_words")?;
    while let Some(usage) = printf.as_global_value().as_pointer_value().get_first_use() {
        let user = Value::try_from(usage.get_user()).ok().and_then(|user| user.as_instruction_value());
        let call = user.filter(|user| user.get_opcode() == InstructionOpcode::Call).ok_or(Failure::Types)?;
        lower_call(call, print, writer)?;
    }
    super::replace(printf, print);
    Ok(())
}

fn lower_call<'c>(call: InstructionValue<'c>, print: FunctionValue<'c>, writer: &Writer<'c>) -> Result<(), Failure> {
    let operands: Vec<_> = call.get_operands().filter_map(|operand| operand?.value()).collect();
    let [format, arguments @ .., _callee] = operands.as_slice() else { return Err(Failure::Types) };
    let entry = call.get_parent().and_then(|block| block.get_parent()?.get_first_basic_block());
    let start = entry.and_then(|entry| entry.get_first_instruction()).ok_or(Failure::Types)?;

    writer.builder.position_before(&call);
    let components = arguments.iter().map(|argument| writer.components(*argument)).collect::<Result<Vec<_>, _>>()?;
    let words = components.into_iter().flatten().map(|value| word(value, writer)).collect::<Result<Vec<_>, _>>()?;

    let (word_type, count) = (writer.context.i64_type(), words.len() as u32);
    writer.builder.position_before(&start);
    let array = writer.builder.build_alloca(word_type.array_type(count.max(1)), "printed")?;
    writer.builder.position_before(&call);
    for (index, word) in (0..).zip(words) {
        writer.store(word.into(), writer.offset(array, word_type, writer.word(index))?, 8)?;
    }
    let status = writer.call(print, &[*format, array.into(), writer.word(count).into()])?.ok_or(Failure::Types)?;
    let status = status.as_instruction_value().filter(|status| status.get_type() == call.get_type());
    call.replace_all_uses_with(&status.ok_or(Failure::Types)?);
    call.erase_from_basic_block();
    Ok(())
}

fn word<'c>(value: Value<'c>, writer: &Writer<'c>) -> Result<IntValue<'c>, Failure> {
    let Value::FloatValue(real) = value else { return writer.to_word(value) };
    let double = writer.builder.build_float_cast(real, writer.context.f64_type(), "")?;
    Ok(writer.builder.build_bit_cast(double, writer.context.i64_type(), "")?.into_int_value())
}
