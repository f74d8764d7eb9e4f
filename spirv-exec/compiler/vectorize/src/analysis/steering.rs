//! Which arguments decide where a kernel goes and what it touches.

use softwarp_ir::{BinaryOp, Function, Op};

/// The integer parameters from which a branch, an address or a divisor is computed, other than through memory.
pub fn steering_parameters(function: &Function) -> Vec<u32> {
    let mut work: Vec<_> = function.blocks.values().flat_map(|block| block.exit.operands()).copied().collect();
    for op in function.placed().map(|value| function.op(value)) {
        match *op {
            Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem, _, by) => work.push(by),
            Op::Call(_, ref arguments) => work.extend(arguments),
            _ => work.extend(op.access().map(|(address, _)| address)),
        }
    }
    let (mut seen, mut found) = (function.values.table(false), Vec::new());
    while let Some(value) = work.pop() {
        match *function.op(value) {
            _ if std::mem::replace(&mut seen[value], true) => {}
            Op::Parameter(index) if function.ty(value).is_integer() => found.push(index),
            ref op => work.extend(op.operands()),
        }
    }
    found.sort();
    found.dedup();
    found
}
