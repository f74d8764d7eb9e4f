//! Finds the loops in which a work-item may wait for another. Nothing is recognised by its shape: a loop that reads what
//! others write is taken to wait, unless it is proved to end without their help.

use super::{LoopBody, Origin, origins};
use crate::{Arena, BinaryOp, BlockId, CastOp, Exit, Function, Kernel, Op, Predicate, Space, Storage, Value};
use rustc_hash::FxHashSet;

/// About the entry of a kernel.
pub struct Waiting<'a> {
    kernel: &'a Kernel,
    function: &'a Function,
    origins: Arena<Value, Option<Origin>>,
    used: Arena<Value, bool>,
}

impl<'a> Waiting<'a> {
    pub fn new(kernel: &'a Kernel) -> Self {
        let function = kernel.entry();
        Self { kernel, function, origins: origins(function), used: function.used() }
    }

    pub fn may_wait(&self, body: &LoopBody) -> bool {
        let polls = self.polled_reads(body);
        !polls.is_empty() && !self.ends_by_itself(body, &polls) && !self.is_lock_free(body)
    }

    /// The reads through which the loop may see what others do: those that are volatile or atomic, and beside a fence,
    /// all, with the calls that may hold some.
    pub fn polled_reads(&self, body: &LoopBody) -> FxHashSet<Value> {
        let has_fence = body.values().any(|value| matches!(self.function.op(value), Op::Fence(_)));
        let polls = |&value: &Value| match self.function.op(value) {
            Op::Call(..) => has_fence,
            op => op.access().is_some_and(|(address, access)| {
                self.used[value] && (access.is_shared() || has_fence) && !self.is_private(address)
            }),
        };
        body.values().filter(polls).collect()
    }

    pub fn is_private(&self, address: Value) -> bool {
        matches!(self.origins[address], Some(Origin::Variable(id)) if self.kernel.variables[id].storage == Storage::Private)
    }

    /// Whether the branches that decide when the loop ends owe nothing to what is polled. Those are its exits, if each is
    /// tested in every round, and else all of its branches.
    fn ends_by_itself(&self, body: &LoopBody, polls: &FxHashSet<Value>) -> bool {
        let exits: Vec<_> = body.exits().map(|(from, _)| from).collect();
        let are_always_tested = exits.iter().all(|&block| body.is_in_every_round(block));
        !exits.is_empty()
            && (are_always_tested && self.branches_ignore(body, &exits, polls)
                || self.branches_ignore(body, &body.blocks, polls))
    }

    fn branches_ignore(&self, body: &LoopBody, blocks: &[BlockId], polls: &FxHashSet<Value>) -> bool {
        let covers_every_branch = blocks.len() == body.blocks.len();
        let mut work: Vec<_> =
            blocks.iter().flat_map(|&block| self.function.blocks[block].exit.operands()).copied().collect();
        let mut seen = FxHashSet::default();
        while let Some(value) = work.pop() {
            if !body.defines(value) || !seen.insert(value) {
                continue;
            }
            match *self.function.op(value) {
                ref phi @ Op::Phi(_) if covers_every_branch => work.extend(phi.operands()),
                // Any other phi may depend on a branch that what is polled decides.
                Op::Phi(_) => match body.next_value(value) {
                    Some(next) => work.push(next),
                    None => return false,
                },
                Op::Load { address, access, .. }
                    if !polls.contains(&value) && !self.may_change(body, address, access.space) =>
                {
                    work.push(address);
                }
                ref op if op.access().is_some() || op.has_effect() => return false,
                ref op => work.extend(op.operands()),
            }
        }
        true
    }

    /// Whether the loop may pass something on to a plain load. In global memory that takes a known object or a barrier.
    fn may_change(&self, body: &LoopBody, address: Value, space: Space) -> bool {
        let ops = || body.values().map(|value| self.function.op(value));
        let has_barrier = ops().any(|op| matches!(op, Op::Barrier(_) | Op::SubGroupBarrier(_)));
        let may_be_one_object = |other: Value| {
            let origins = [self.origins[address], self.origins[other]];
            origins[0] == origins[1] || origins.contains(&Some(Origin::Unknown))
        };
        ops().any(|op| match (op, op.access()) {
            (Op::Call(..), _) => true,
            (Op::Load { .. }, _) | (_, None) => false,
            (_, Some((written, _))) if matches!(space, Space::Global | Space::Constant) && !has_barrier => {
                let origin = self.origins[address];
                written == address || origin == self.origins[written] && origin != Some(Origin::Unknown)
            }
            (_, Some((written, _))) => may_be_one_object(written),
        })
    }

    /// Whether the loop ends once a compare-and-swap succeeds, which expects just what was last read there. It then fails
    /// only because someone else has succeeded, and ends within two rounds when no one does.
    fn is_lock_free(&self, body: &LoopBody) -> bool {
        body.values().any(|swap| {
            let Op::CompareExchange { address, expected, .. } = *self.function.op(swap) else { return false };
            let retry = Retry { function: self.function, body, swap, address, expected };
            !body.defines(address)
                && retry.is_fresh(expected, MAX_DEPTH)
                && body.exits().any(|(from, to)| retry.leaves_on_success(from, to) && body.is_in_every_round(from))
        })
    }
}

/// How far the expressions around a compare-and-swap are followed.
const MAX_DEPTH: u32 = 6;

struct Retry<'a> {
    function: &'a Function,
    body: &'a LoopBody<'a>,
    swap: Value,
    address: Value,
    expected: Value,
}

impl Retry<'_> {
    fn bits_of(&self, mut value: Value) -> Value {
        while let Op::Cast(CastOp::Bits, input) = *self.function.op(value) {
            value = input;
        }
        value
    }

    /// Whether, after a failed round, the value is what was read at the address in that round or this one.
    fn is_fresh(&self, value: Value, depth: u32) -> bool {
        let value = self.bits_of(value);
        let is_fresh = |input| depth > 0 && self.is_fresh(input, depth - 1);
        match *self.function.op(value) {
            Op::Load { address, .. } => address == self.address && self.body.defines(value),
            Op::Phi(_) => self.body.next_value(value).is_some_and(is_fresh),
            Op::Select(condition, yes, no) => match self.on_success(condition, depth) {
                Some(outcome) if self.is_comparison(condition) => is_fresh(if outcome { no } else { yes }),
                _ => false,
            },
            _ => value == self.swap,
        }
    }

    fn is_comparison(&self, condition: Value) -> bool {
        matches!(self.function.op(condition), Op::Compare(..))
    }

    fn leaves_on_success(&self, from: BlockId, to: BlockId) -> bool {
        let Exit::Branch { condition, yes, .. } = self.function.blocks[from].exit else { return false };
        self.on_success(condition, MAX_DEPTH) == Some(yes == to)
    }

    /// What a condition is sure to be if the swap succeeded. A NaN never compares equal, on a GPU either.
    fn on_success(&self, condition: Value, depth: u32) -> Option<bool> {
        use Predicate::*;
        let depth = depth.checked_sub(1)?;
        let either_is =
            |operands: [Value; 2], outcome| operands.iter().any(|&it| self.on_success(it, depth) == Some(outcome));
        match *self.function.op(condition) {
            Op::Compare(predicate @ (Eq | Ne | Foeq | Fune), a, b) => {
                let (compared, expected) = ([self.bits_of(a), self.bits_of(b)], self.bits_of(self.expected));
                (compared == [self.swap, expected] || compared == [expected, self.swap])
                    .then_some(matches!(predicate, Eq | Foeq))
            }
            Op::Binary(BinaryOp::Or, a, b) => either_is([a, b], true).then_some(true),
            Op::Binary(BinaryOp::And, a, b) => either_is([a, b], false).then_some(false),
            Op::Binary(BinaryOp::Xor, a, b) => {
                Some(self.on_success(a, depth)? != (self.function.signed_constant(b)? != 0))
            }
            _ => None,
        }
    }
}
