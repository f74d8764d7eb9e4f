//! The maths that other compilers leave to LLVM, and that only the library can do.

use super::pieces::Pieces;
use super::recipe::Recipe;
use super::signature::{Parameter, Scalar, Signature};
use super::writer::Writer;
use super::{Failure, adapter, replace};
use inkwell::module::Module;
use inkwell::types::{BasicType, BasicTypeEnum, FunctionType};
use inkwell::values::{BasicValue, FunctionValue, InstructionOpcode, InstructionValue};

/// Intrinsics that have the name of the built-in that does their work.
const SAME_NAME: [&str; 19] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2", "exp10", "log",
    "log2", "log10", "pow", "ldexp", "round",
];

pub fn lower<'c>(module: &Module<'c>, pieces: &mut Pieces<'_, 'c>) -> Result<(), String> {
    for function in module.get_functions().collect::<Vec<_>>() {
        if let Some(name) = built_in_for(function) {
            let defined = define(module, pieces, name, function.get_type());
            replace(function, defined.map_err(|failure| failure.about(&format!("llvm.{name}")))?);
            continue;
        }
        let instructions = function.get_basic_block_iter().flat_map(|block| block.get_instructions());
        for remainder in instructions.filter(|found| found.get_opcode() == InstructionOpcode::FRem).collect::<Vec<_>>()
        {
            lower_remainder(module, pieces, remainder).map_err(|failure| failure.about("frem"))?;
        }
    }
    Ok(())
}

fn built_in_for(function: FunctionValue) -> Option<&'static str> {
    match function.get_name().to_str().ok()?.strip_prefix("llvm.")?.split('.').next()? {
        "powi" => Some("pown"),
        name => SAME_NAME.into_iter().find(|known| *known == name),
    }
}

fn lower_remainder<'c>(
    module: &Module<'c>,
    pieces: &mut Pieces<'_, 'c>,
    remainder: InstructionValue<'c>,
) -> Result<(), Failure> {
    let operands: Vec<_> = remainder.get_operands().filter_map(|operand| operand?.value()).collect();
    let real = operands[0].get_type();
    let fmod = define(module, pieces, "fmod", real.fn_type(&[real.into(); 2], false))?;
    let writer = Writer::new(module.get_context());
    writer.builder.position_before(&remainder);
    let call = writer.call(fmod, &operands)?.and_then(|call| call.as_instruction_value());
    remainder.replace_all_uses_with(&call.ok_or(Failure::Types)?);
    remainder.erase_from_basic_block();
    Ok(())
}

fn define<'c>(
    module: &Module<'c>,
    pieces: &mut Pieces<'_, 'c>,
    name: &str,
    declared: FunctionType<'c>,
) -> Result<FunctionValue<'c>, Failure> {
    let parameters = declared.get_param_types().into_iter().map(|declared| parameter(declared.try_into().ok()?));
    let signature = Signature { name, parameters: parameters.collect::<Option<_>>().ok_or(Failure::Types)? };
    let recipe = Recipe::for_signature(&signature).ok_or(Failure::Types)?;
    adapter::define(module, pieces, declared, &signature.parameters, recipe)
}

fn parameter(declared: BasicTypeEnum) -> Option<Parameter<'static>> {
    let (element, width) = match declared {
        BasicTypeEnum::VectorType(vector) => (vector.get_element_type(), vector.get_size()),
        scalar => (scalar, 1),
    };
    match element {
        BasicTypeEnum::FloatType(real) => {
            Some(Parameter::Value(Scalar::Real { bits: real.get_bit_width() as u8 }, width))
        }
        BasicTypeEnum::IntType(integer) => {
            (integer.get_bit_width() == 32).then_some(Parameter::Value(Scalar::INT, width))
        }
        _ => None,
    }
}
