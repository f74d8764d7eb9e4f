//! Fuses the multiplications and additions that may be fused. Left to LLVM, the choice,
//! and so the rounding, would depend on the tile.

use crate::{BinaryOp, Flags, Function, Instruction, Op, TernaryOp, UnaryOp, Value};

fn may_fuse(flags: Flags) -> bool {
    flags.has(Flags::CONTRACT) || flags.has(Flags::APPROXIMATE)
}

pub fn contract(function: &mut Function) {
    let mut uses = function.values.table(0_u32);
    function.for_each_use(|value, _| uses[value] += 1);
    for block in function.blocks.ids() {
        let mut body = Vec::new();
        for sum in std::mem::take(&mut function.blocks[block].body) {
            let factors = |product: Value| match function.values[product] {
                Instruction { op: Op::Binary(BinaryOp::FMul, x, y), flags, .. } if may_fuse(flags) => {
                    (uses[product] == 1).then_some((x, y))
                }
                _ => None,
            };
            if let Op::Binary(op @ (BinaryOp::FAdd | BinaryOp::FSub), a, b) = *function.op(sum)
                && may_fuse(function.values[sum].flags)
            {
                let (left, right) = (factors(a), factors(b));
                let mut subtrahend = |value: Value| {
                    if op == BinaryOp::FAdd {
                        return value;
                    }
                    let negation = Instruction { op: Op::Unary(UnaryOp::FNeg, value), ..function.values[sum] };
                    body.push(function.values.push(negation));
                    body[body.len() - 1]
                };
                function.values[sum].op = match (left, right) {
                    (Some((x, y)), _) => Op::Ternary(TernaryOp::MulAdd, x, y, subtrahend(b)),
                    (_, Some((x, y))) => Op::Ternary(TernaryOp::MulAdd, subtrahend(x), y, a),
                    _ => Op::Binary(op, a, b),
                };
            }
            body.push(sum);
        }
        function.blocks[block].body = body;
    }
}
