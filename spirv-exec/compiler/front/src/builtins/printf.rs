//! Turns variadic calls of `printf` into the array of words that the host formats.

use super::emitter::Emitter;
use super::pieces::Pieces;
use super::{LinkError, replace, require};
use softwarp_llvm::{Builder, Opcode, Value};

pub fn lower<'m>(printf: Value<'m>, pieces: &mut Pieces<'m, '_>) -> Result<(), LinkError> {
    let print = pieces.declare("__print_words")?;
    let calls = printf.users();
    require(calls.iter().all(|call| call.callee() == Some(printf) && !call.operands().contains(&printf)))?;
    calls.into_iter().try_for_each(|call| lower_call(call, print))?;
    replace(printf, print)
}

fn lower_call<'m>(call: Value<'m>, print: Value<'m>) -> Result<(), LinkError> {
    let (emitter, operands) = (Emitter { builder: Builder::before(call) }, call.operands());
    let (&format, arguments) = operands.split_first().ok_or(LinkError::Types)?;
    let components = Vec::from_iter(arguments.iter().flat_map(|&argument| emitter.components(argument)));
    let words = components.into_iter().map(|value| word(&emitter, value)).collect::<Result<Vec<_>, _>>()?;

    let count = words.len() as u32;
    let array_type = emitter.integer_type(64).array(count.max(1).into());
    let array = Builder::at_start(call.parent_function()).alloca(array_type, 8);
    array.set_name("printed");
    for (index, word) in (0..).zip(words) {
        emitter.builder.store(word, emitter.element_address(array, 64, emitter.word(index))?, 8);
    }
    let status = emitter.call(print, &[format, array, emitter.word(count)])?;
    require(status.ty() == call.ty())?;
    call.replace_and_erase(status);
    Ok(())
}

/// A real is passed as the bits of a `double`.
fn word<'m>(emitter: &Emitter<'m>, value: Value<'m>) -> Result<Value<'m>, LinkError> {
    if !value.ty().is_real() {
        return emitter.to_word(value);
    }
    let double = emitter.builder.cast(Opcode::LLVMFPExt, value, value.module().double_type());
    Ok(emitter.builder.cast(Opcode::LLVMBitCast, double, emitter.integer_type(64)))
}
