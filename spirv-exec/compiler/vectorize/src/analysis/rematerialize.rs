//! Chooses the values that are computed where they are used, in the form that is needed there. Only arithmetic is, which
//! has no effects and cannot trap.
//!
//! That lets an access see how its address was made and a branch its condition, keeps the vectors that only a slow path
//! needs off the fast one, and carries cheap values across barriers without memory.

use softwarp_ir::analysis::{BlockOrder, Lanes, Shape, Shapes};
use softwarp_ir::{Arena, BinaryOp, CastOp, Function, Op, Type, Value};

/// The most instructions that are computed again after a barrier to save storing a value.
const RECOMPUTE_LIMIT: u32 = 10;

/// With `group`, the shapes across a work-group, cheap values are recomputed after barriers.
pub fn rematerialized(
    function: &Function,
    order: &BlockOrder,
    shapes: &Shapes,
    group: Option<&Shapes>,
    recomputes: bool,
) -> Arena<Value, bool> {
    let mut chosen = function.values.table(false);
    // The instructions needed to compute a value from leaves and from what the whole group shares.
    let mut effort: Arena<Value, u32> =
        function.values.values().map(|instruction| if instruction.op.is_leaf() { 0 } else { u32::MAX }).collect();
    for value in order.blocks().flat_map(|block| &function.blocks[block].body).copied() {
        let (op, shape) = (function.op(value), shapes.values[value]);
        if group.is_some_and(|group| group.values[value] == Shape::UNIFORM) {
            effort[value] = 0;
        } else if op.is_arithmetic() {
            effort[value] = op.operands().iter().fold(1, |sum, &operand| effort[operand].saturating_add(sum));
            let is_cheap = recomputes && group.is_some() && effort[value] <= RECOMPUTE_LIMIT;
            let is_examined = shape.lanes != Lanes::Uniform && is_examined_by_its_users(function, shapes, value);
            chosen[value] = is_cheap || is_examined || shape.is_checked();
        }
    }
    chosen
}

/// The parts of addresses and of bounds tests.
fn is_examined_by_its_users(function: &Function, shapes: &Shapes, value: Value) -> bool {
    let is_linear_and_uniform = |a: Value, b: Value| {
        matches!((shapes.values[a].lanes, shapes.values[b].lanes), (Lanes::Linear(_), Lanes::Uniform))
    };
    match *function.op(value) {
        Op::Offset { .. } => true,
        Op::Cast(CastOp::SignExtend | CastOp::ZeroExtend, _) => function.ty(value) == Type::I64,
        Op::Binary(BinaryOp::Xor, a, b) => is_linear_and_uniform(a, b),
        Op::Compare(_, a, b) => is_linear_and_uniform(a, b) || is_linear_and_uniform(b, a),
        _ => false,
    }
}
