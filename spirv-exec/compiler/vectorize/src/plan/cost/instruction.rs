//! The cycles and the size of single instructions, as they are planned.

use crate::plan::{AccessPlan, FunctionPlan, Grain, Method, Update};
use softwarp_ir::analysis::Lanes;
use softwarp_ir::{BinaryOp, CastOp, Function, Op, Space, Type, UnaryOp, Value};

/// Cycles for one simple instruction.
pub const VECTOR: f32 = 0.4;
pub const SCALAR: f32 = 0.25;
/// Cycles to start a tile, for each region.
pub const TILE_OVERHEAD: f32 = 3.0;
/// Cycles for each lane of a look-up by byte shuffles.
const BYTE_TABLE: f32 = 0.5;
/// Cycles for each cache line of global memory.
const LINE: f32 = 2.0;

pub struct InstructionCosts<'a> {
    pub plan: &'a FunctionPlan<'a>,
    /// Instructions in the functions that the kernel calls.
    pub called: f32,
}

impl InstructionCosts<'_> {
    pub fn copies(&self, value: Value) -> f32 {
        self.plan.rows_of(value).end as f32
    }

    /// For one row of a vector.
    pub fn registers(&self, ty: Type) -> f32 {
        self.registers_for(if ty == Type::Bool { 4 } else { ty.bytes() })
    }

    fn registers_for(&self, bytes_per_lane: u32) -> f32 {
        (bytes_per_lane * self.plan.tile.lanes).div_ceil(self.plan.facts.program.target.vector_bytes) as f32
    }

    /// The members of a pack share their registers.
    pub fn registers_of(&self, value: Value, ty: Type) -> f32 {
        let packs = &self.plan.facts.packs;
        let count = packs.leader(value).map_or(1, |leader| packs.members(leader).len() as u32);
        self.registers_for(count * if ty == Type::Bool { 4 } else { ty.bytes() }) / count as f32
    }

    /// In machine instructions, slow paths included.
    pub fn code_size(&self, value: Value) -> f32 {
        let (facts, function) = (self.plan.facts, self.plan.facts.function);
        let each = match function.op(value).access().map(|(address, _)| facts.lanes(address)) {
            Some(Lanes::Linear(linear)) if linear.certain => 2.0 * self.registers(Type::I32),
            Some(Lanes::Linear(_) | Lanes::Varying) => 12.0 * self.registers(Type::I32),
            None if facts.lanes(value) == Lanes::Varying => self.registers_of(value, function.ty(value)),
            _ => 1.0,
        };
        each * self.copies(value)
    }

    pub fn issue(&self, value: Value) -> f32 {
        let (plan, facts, function) = (self.plan, self.plan.facts, self.plan.facts.function);
        let (op, lanes) = (function.op(value), plan.tile.lanes as f32);
        let widest = op.operands().into_iter().chain([value]).map(|it| function.ty(it)).max_by_key(|ty| ty.bits());
        let registers = self.registers_of(value, widest.unwrap_or(Type::I32));
        let cycles = match *op {
            Op::Load { .. } | Op::Store { .. } => self.access(&plan.accesses[&value]),
            Op::Atomic { .. } | Op::CompareExchange { .. } => {
                lanes * if plan.atomics[&value].update == Update::Unlocked { 2.0 } else { 10.0 }
            }
            Op::Host(..) => 10.0 * lanes,
            Op::Call(..) => 20.0 + self.called.min(300.0) * VECTOR * self.registers(Type::I32).powf(1.2),
            Op::Barrier(_) => return TILE_OVERHEAD,
            Op::Phi(_) | Op::Part(..) | Op::Keep(_) => 0.0,
            _ if facts.lanes(value) != Lanes::Varying => SCALAR,
            // These become parts of an addressing mode.
            Op::Offset { .. } => 0.0,
            _ if facts.rematerialized[value] && function.ty(value) == Type::I64 => 0.0,
            _ if uses_the_divider(op) => 4.0 * registers,
            _ => VECTOR * registers,
        };
        cycles * self.copies(value)
    }

    /// For one row, if the guard of the first method holds.
    fn access(&self, access: &AccessPlan) -> f32 {
        let (tile, lanes) = (&self.plan.tile, self.plan.tile.lanes as f32);
        let per_line = if access.is_own() { 0.0 } else { LINE };
        if let Some(together) = access.rows_together {
            // A lane's access is shared by some rows, and its cache line by all.
            return lanes * (0.25 + 1.0 / together.min(4) as f32 + per_line / tile.rows as f32);
        }
        let (bytes, count) = (access.element.bytes(), access.count as f32);
        let is_packed = matches!(access.grain, Grain::Pack | Grain::Word);
        // A table in constant memory is small.
        let per_miss = if access.access.space == Space::Constant && !is_packed { 0.0 } else { per_line };
        let repeats = if let Grain::Interleaved(count) = access.grain { count as f32 } else { 1.0 };
        match access.methods[0] {
            Method::Scalar => 0.5 * count * repeats,
            Method::Broadcast => 1.0 + 0.5 * count * repeats,
            Method::ByteTable(_) => BYTE_TABLE * lanes,
            Method::Dense(dense) => {
                let step = dense.step.unsigned_abs() as u32;
                let lines = (step * bytes * tile.lanes).div_ceil(64) as f32;
                let check = f32::from(self.plan.facts.shape(access.address).is_checked());
                let moves = if is_packed {
                    0.5 * self.registers_for(bytes * access.count)
                } else {
                    let (per_move, passes) = (if step > 1 { 1.5 } else { 0.5 }, 1.0 + f32::from(access.is_store));
                    self.registers_for(bytes) * count.max(step.min(16) as f32) * per_move * passes
                };
                moves * repeats + per_line * lines + check
            }
            _ if is_packed => lanes * (1.25 + per_miss),
            _ => lanes * (1.25 + per_miss + 0.25 * count * repeats),
        }
    }
}

fn uses_the_divider(op: &Op) -> bool {
    matches!(op, Op::Binary(BinaryOp::FDiv, ..) | Op::Unary(UnaryOp::Sqrt | UnaryOp::Rsqrt, _))
}

pub fn scalar_issue(function: &Function, value: Value, called: f32) -> f32 {
    match *function.op(value) {
        Op::Phi(_) | Op::Part(..) | Op::Keep(_) | Op::Offset { .. } | Op::Cast(CastOp::ZeroExtend, _) => 0.0,
        Op::Atomic { .. } | Op::CompareExchange { .. } | Op::Host(..) | Op::Call(..) => 20.0 + called,
        ref op if uses_the_divider(op) => 4.0,
        Op::Load { count, access, .. } => {
            count as f32 * if matches!(access.space, Space::Local | Space::Constant) { 0.5 } else { 3.0 }
        }
        Op::Store { ref values, .. } => 3.0 * values.len() as f32,
        Op::Barrier(_) => TILE_OVERHEAD,
        _ if function.ty(value).is_float() => 0.6,
        _ => 0.3,
    }
}

pub fn latency(op: &Op, ty: Type) -> f32 {
    match op {
        Op::Phi(_) | Op::Part(..) | Op::Keep(_) => 0.0,
        Op::Load { .. } => 12.0,
        _ if uses_the_divider(op) => 12.0,
        Op::Binary(BinaryOp::Mul, ..) | Op::Compare(..) => 3.0,
        Op::Select(..) => 1.0,
        _ if ty.is_float() => 4.0,
        _ => 1.0,
    }
}
