//! Fuses the multiplications and additions that both permit it. Left to LLVM, the choice, and so the rounding, would
//! depend on the tile.

use softwarp_ir::{Arena, BinaryOp, Flags, Function, Instruction, Op, TernaryOp, UnaryOp, Value};

pub fn contract(function: &mut Function) -> bool {
    let mut uses = function.values.table(0_u32);
    function.for_each_use(|value, _| uses[value] += 1);
    let mut changed = false;
    for block in function.blocks.ids() {
        let mut body = Vec::new();
        for value in std::mem::take(&mut function.blocks[block].body) {
            if let Some(fused) = fuse(function, value, &uses, &mut body) {
                function.values[value].op = fused;
                changed = true;
            }
            body.push(value);
        }
        function.blocks[block].body = body;
    }
    changed
}

fn may_fuse(flags: Flags) -> bool {
    flags.contains(Flags::CONTRACT) || flags.contains(Flags::APPROXIMATE)
}

/// The multiply-add that replaces `sum`. A difference also adds a negation to `body`.
fn fuse(function: &mut Function, sum: Value, uses: &Arena<Value, u32>, body: &mut Vec<Value>) -> Option<Op> {
    let Op::Binary(op @ (BinaryOp::FAdd | BinaryOp::FSub), left, right) = *function.op(sum) else { return None };
    if !may_fuse(function.values[sum].flags) {
        return None;
    }
    let factors = |product: Value| match function.values[product] {
        Instruction { op: Op::Binary(BinaryOp::FMul, x, y), flags, .. } if may_fuse(flags) && uses[product] == 1 => {
            Some((x, y))
        }
        _ => None,
    };
    let (left_factors, right_factors) = (factors(left), factors(right));
    let mut with_sign = |value: Value| {
        if op == BinaryOp::FAdd {
            return value;
        }
        let negation =
            function.values.push(Instruction { op: Op::Unary(UnaryOp::FNeg, value), ..function.values[sum] });
        body.push(negation);
        negation
    };
    match (left_factors, right_factors) {
        (Some((x, y)), _) => Some(Op::Ternary(TernaryOp::MulAdd, x, y, with_sign(right))),
        (_, Some((x, y))) => Some(Op::Ternary(TernaryOp::MulAdd, with_sign(x), y, left)),
        _ => None,
    }
}
