//! Integer operations on specialization constants, whose results may be the lengths of arrays.

use crate::llvm::Value;
use rspirv::spirv::Op;

/// The result's bits, before they are cut to its width. `None` for anything but a defined operation on scalars.
pub fn integers(op: Op, operands: &[Value]) -> Option<u64> {
    match operands {
        [operand] => unary(op, operand.unsigned()?, operand.signed()?),
        [left, right] => {
            unsigned(op, left.unsigned()?, right.unsigned()?).or(signed(op, left.signed()?, right.signed()?))
        }
        _ => None,
    }
}

fn unary(op: Op, unsigned: u64, signed: i64) -> Option<u64> {
    Some(match op {
        Op::UConvert => unsigned,
        Op::SConvert => signed as u64,
        Op::SNegate => unsigned.wrapping_neg(),
        Op::Not | Op::LogicalNot => !unsigned,
        _ => return None,
    })
}

fn unsigned(op: Op, a: u64, b: u64) -> Option<u64> {
    Some(match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b)?,
        Op::UMod => a.checked_rem(b)?,
        Op::ShiftLeftLogical => a.wrapping_shl(b as u32),
        Op::ShiftRightLogical => a.wrapping_shr(b as u32),
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        _ => return None,
    })
}

fn signed(op: Op, a: i64, b: i64) -> Option<u64> {
    let result = match op {
        Op::SDiv => a.checked_div(b)?,
        Op::SRem => a.checked_rem(b)?,
        Op::SMod => a.checked_rem(b).map(|rest| if rest != 0 && (rest ^ b) < 0 { rest + b } else { rest })?,
        Op::ShiftRightArithmetic => a.wrapping_shr(b as u32),
        Op::SLessThan => (a < b).into(),
        Op::SLessThanEqual => (a <= b).into(),
        Op::SGreaterThan => (a > b).into(),
        Op::SGreaterThanEqual => (a >= b).into(),
        _ => return None,
    };
    Some(result as u64)
}
