//! The maths that other compilers leave to LLVM, and that only the library can do.

use super::pieces::Pieces;
use super::recipe::Recipe;
use super::signature::{Parameter, Scalar, Signature};
use super::{LinkError, adapter, replace};
use softwarp_llvm::{Builder, Opcode, Type, TypeKind, Value};

/// Intrinsics that have the name of the built-in that does their work.
const SAME_NAME: [&str; 19] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2", "exp10", "log",
    "log2", "log10", "pow", "ldexp", "round",
];

pub fn lower(pieces: &mut Pieces) -> Result<(), String> {
    for function in Vec::from_iter(pieces.module().functions()) {
        if let Some(name) = built_in_for(&function.name()) {
            lower_intrinsic(pieces, function, name).map_err(|error| error.about(&format!("llvm.{name}")))?;
            continue;
        }
        for remainder in function.instructions().filter(|instruction| instruction.is(Opcode::LLVMFRem)) {
            lower_remainder(pieces, remainder).map_err(|error| error.about("frem"))?;
        }
    }
    Ok(())
}

fn built_in_for(symbol: &str) -> Option<&'static str> {
    match symbol.strip_prefix("llvm.")?.split('.').next()? {
        "powi" => Some("pown"),
        name => SAME_NAME.into_iter().find(|known| *known == name),
    }
}

fn lower_intrinsic<'m>(pieces: &mut Pieces<'m, '_>, intrinsic: Value<'m>, name: &str) -> Result<(), LinkError> {
    let parameters = Vec::from_iter(intrinsic.parameters().map(Value::ty));
    replace(intrinsic, define(pieces, name, intrinsic.result_type(), &parameters)?)
}

fn lower_remainder<'m>(pieces: &mut Pieces<'m, '_>, remainder: Value<'m>) -> Result<(), LinkError> {
    let fmod = define(pieces, "fmod", remainder.ty(), &[remainder.ty(); 2])?;
    remainder.replace_and_erase(Builder::before(remainder).call(fmod, &remainder.operands()));
    Ok(())
}

fn define<'m>(
    pieces: &mut Pieces<'m, '_>,
    name: &str,
    result: Type<'m>,
    types: &[Type<'m>],
) -> Result<Value<'m>, LinkError> {
    let parameters = types.iter().map(|&ty| parameter(ty)).collect::<Option<_>>().ok_or(LinkError::Types)?;
    let signature = Signature { name, parameters };
    let recipe = Recipe::for_signature(&signature).ok_or(LinkError::Types)?;
    adapter::define(pieces, result.function(types), &signature.parameters, recipe)
}

fn parameter(ty: Type) -> Option<Parameter<'static>> {
    let scalar = match ty.scalar().kind() {
        TypeKind::Real(bits) => Scalar::Real { bits: bits as u8 },
        TypeKind::Integer(32) => Scalar::INT,
        _ => return None,
    };
    Some(Parameter::Value(scalar, ty.components()))
}
