//! Gives each loop that is marked as waiting a way to let others have a turn. Yielding is always legal, since work-items
//! are in no order. But it breaks a warp's lockstep, so the lanes in a loop yield only once none of them gets anywhere.
//!
//! Each work-item adds what it observes to a digest. A round is *futile* if it adds the same as the one before.

use super::detour::{Detour, Emitter};
use softwarp_ir::analysis::BlockOrder;
use softwarp_ir::{
    Access, BinaryOp, BlockId, CastOp, Function, Kernel, Op, Predicate, Space, Storage, Suspension, Type, Value,
    Variable,
};

/// The rounds after which a loop yields although it keeps changing, as one that counts its attempts does.
const PATIENCE: u64 = 4096;
/// Where the count of rounds starts after a yield.
const RESUMED: u64 = PATIENCE - 256;
/// Comparing two whole rounds takes three visits of the header.
const FIRST_COMPARISON: u64 = 2;

const DIGEST: Access = Access { space: Space::Private, align: 4, volatile: false, order: None };

pub fn insert_yields(kernel: &mut Kernel) -> bool {
    let entry = kernel.entry();
    let polls = |&block: &BlockId| entry.blocks[block].body.iter().any(|&value| entry.op(value) == &Op::Poll);
    let polling: Vec<_> = entry.blocks.ids().filter(polls).collect();
    if polling.is_empty() {
        return false;
    }
    // Only differences of the digest matter, so it needs no first value.
    let digest =
        kernel.variables.push(Variable { name: "digest".into(), size: 4, align: 4, storage: Storage::Private });
    let function = kernel.entry_mut();
    let digest = function.add(Op::Variable(digest), Type::Ptr);
    for block in function.blocks.ids() {
        expand_observations(function, block, digest);
    }
    polling.into_iter().for_each(|block| expand_poll(function, block, digest));
    true
}

fn expand_observations(function: &mut Function, block: BlockId, digest: Value) {
    for value in std::mem::take(&mut function.blocks[block].body) {
        let Op::Observe(observed) = *function.op(value) else {
            function.blocks[block].body.push(value);
            continue;
        };
        let mut code = Emitter::at_end_of(function, block, None);
        let word = as_word(&mut code, observed);
        // An odd factor of its own keeps the changes of different values from cancelling.
        let term = code.binary_constant(BinaryOp::Mul, word, u64::from(value.0.wrapping_mul(0x9e37_79b9) | 1));
        let before = code.add(Op::Load { address: digest, count: 1, access: DIGEST }, Type::I32);
        let after = code.binary(BinaryOp::Add, before, term);
        code.add(Op::Store { address: digest, values: [after].into_iter().collect(), access: DIGEST }, Type::Void);
    }
}

/// 32 bits that depend on all of the value's.
fn as_word(code: &mut Emitter, value: Value) -> Value {
    match code.function.ty(value) {
        Type::I32 => value,
        Type::F32 => code.add(Op::Cast(CastOp::Bits, value), Type::I32),
        Type::I64 => {
            let high = code.binary_constant(BinaryOp::LShr, value, 32);
            let folded = code.binary(BinaryOp::Add, value, high);
            code.add(Op::Cast(CastOp::Truncate, folded), Type::I32)
        }
        ty @ (Type::F16 | Type::F64 | Type::Ptr) => {
            let bits = code.add(Op::Cast(CastOp::Bits, value), if ty == Type::F16 { Type::I16 } else { Type::I64 });
            as_word(code, bits)
        }
        _ => code.add(Op::Cast(CastOp::ZeroExtend, value), Type::I32),
    }
}

/// `block` is the loop's header, or follows it in every round.
fn expand_poll(function: &mut Function, block: BlockId, digest: Value) {
    let index =
        function.blocks[block].body.iter().position(|&value| function.op(value) == &Op::Poll).expect("it polls");
    let location = function.values[function.blocks[block].body.remove(index)].location;
    let detour = Detour::new(function, block, index);
    let [start, last_change, rounds] = [(); 3].map(|()| function.add(Op::Unset, Type::I32));

    let mut code = Emitter::at_end_of(function, block, location);
    let now = code.add(Op::Load { address: digest, count: 1, access: DIGEST }, Type::I32);
    let change = code.binary(BinaryOp::Sub, now, start);
    let differs = code.add(Op::Compare(Predicate::Ne, change, last_change), Type::Bool);
    let is_early = code.compare_constant(Predicate::Ult, rounds, FIRST_COMPARISON);
    let may_get_somewhere = code.binary(BinaryOp::Or, differs, is_early);
    let is_patient = code.compare_constant(Predicate::Ult, rounds, PATIENCE);
    let wants_more = code.binary(BinaryOp::And, may_get_somewhere, is_patient);
    let votes = code.add(Op::Ballot(wants_more), Type::I64);
    let yields = code.compare_constant(Predicate::Eq, votes, 0);
    let made_progress = code.compare_constant(Predicate::Ne, rounds, RESUMED);
    let one_more = code.binary_constant(BinaryOp::Add, rounds, 1);
    detour.take_if(function, yields, Op::Suspend(Suspension::Yield, made_progress), location);

    let (resumed, zero) = (function.constant(Type::I32, RESUMED), function.constant(Type::I32, 0));
    let next_rounds = function.add(Op::Phi(vec![(block, one_more), (detour.resume, resumed)]), Type::I32);
    function.blocks[detour.rest].body.insert(0, next_rounds);

    let order = BlockOrder::new(function);
    let span = &order.loops[order.innermost[block].expect("a poll is in a loop")];
    let predecessors = std::mem::take(&mut function.predecessors()[span.header]);
    for (phi, next) in [(start, now), (last_change, change), (rounds, next_rounds)] {
        let input = |&from: &BlockId| (from, if span.contains(order.position[from]) { next } else { zero });
        function.values[phi].op = Op::Phi(predecessors.iter().map(input).collect());
        function.blocks[span.header].body.insert(0, phi);
    }
}
