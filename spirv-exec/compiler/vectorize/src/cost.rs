//! Estimates the cycles that a work-item takes under a layout. Each loop costs the larger of its instructions' issue
//! time and its longest chain of dependent ones, plus spills where the registers do not suffice.

use crate::facts::Facts;
use crate::layout::Layout;
use crate::target::Target;
use crate::widen::is_dense;
use softwarp_ir::analysis::{Lanes, Shape};
use softwarp_ir::{BinaryOp, BlockId, CastOp, Kernel, Op, Space, Type, UnaryOp, Value};

/// How often a loop is assumed to go round.
const TRIPS: f32 = 32.0;
/// Cycles for one simple instruction.
const VECTOR: f32 = 0.4;
const SCALAR: f32 = 0.25;
/// Cycles for each lane of a look-up by byte shuffles.
const BYTE_TABLE: f32 = 0.5;
/// Cycles to start a tile, for each region.
const TILE_OVERHEAD: f32 = 3.0;
/// The expected cost of a branch that depends on the work-item, in scalar code.
const MISPREDICTION: f32 = 5.0;
/// This many instructions have to make a kernel twice as fast, since each takes about 50 microseconds to build.
const TOLERABLE_CODE: f32 = 12000.0;
/// How much faster a tile must seem whose mask takes two words. Kernels that only stream gain nothing from one.
const TWO_WORD_LEAD: f32 = 1.12;
/// The data cache that a tile's private arrays should fit.
const PRIVATE_BUDGET: f32 = 16384.0;

pub struct Estimator<'a> {
    facts: &'a Facts<'a>,
    target: &'a Target,
    /// By loop, and last for the code outside loops.
    levels: Vec<Level>,
    private_bytes_per_item: f32,
    /// Instructions in the functions that the kernel calls.
    called: f32,
}

#[derive(Clone, Default)]
struct Level {
    weight: f32,
    values: Vec<Value>,
    /// The vectors that are live where most are.
    crowd: Vec<Value>,
    /// Cycles from the phis of one round to those of the next.
    latency: f32,
    divergent_branches: f32,
    is_divergent: bool,
}

impl<'a> Estimator<'a> {
    pub fn new(kernel: &Kernel, facts: &'a Facts<'a>, target: &'a Target) -> Self {
        let (function, order) = (facts.function, facts.order);
        let private = kernel.variables.values().filter(|variable| variable.storage == softwarp_ir::Storage::Private);
        let mut estimator = Self {
            facts,
            target,
            levels: vec![Level::default(); order.loops.len() + 1],
            private_bytes_per_item: private.map(|variable| variable.size as f32).sum(),
            called: kernel.functions.values().skip(1).map(|function| function.placed().count() as f32).sum(),
        };
        let mut ready = function.values.table(0.0_f32);
        let homes = function.homes();
        for block in order.blocks().filter(|&block| !facts.rare[block]) {
            let home = order.innermost[block];
            let crowd = estimator.crowd(block);
            let level = &mut estimator.levels[home.unwrap_or(order.loops.len())];
            level.weight = TRIPS.powi(order.depth(block).min(4) as i32);
            level.is_divergent = home.is_some_and(|id| facts.shapes.divergent_loops[id]);
            level.divergent_branches += f32::from(u8::from(facts.shapes.divergent[block]));
            if crowd.len() > level.crowd.len() {
                level.crowd = crowd;
            }
            for &value in &function.blocks[block].body {
                level.values.push(value);
                let is_carried =
                    matches!(function.op(value), Op::Phi(_)) && home.is_some_and(|id| order.loops[id].header == block);
                let here = |operand: &Value| homes[*operand].is_some_and(|block| order.innermost[block] == home);
                let start = function
                    .op(value)
                    .operands()
                    .into_iter()
                    .filter(here)
                    .map(|operand| ready[operand])
                    .fold(0.0, f32::max);
                // In a loop, only what depends on a vector from the round before holds up the next.
                ready[value] = match () {
                    _ if facts.shapes.values[value].lanes != Lanes::Varying => 0.0,
                    _ if is_carried => f32::MIN_POSITIVE,
                    _ if start > 0.0 || home.is_none() => start + latency(function.op(value), function.ty(value)),
                    _ => 0.0,
                };
                level.latency = level.latency.max(ready[value]);
            }
        }
        // Processors overlap the end of one tile with the start of the next.
        estimator.levels[order.loops.len()].latency *= 0.75;
        estimator
    }

    fn crowd(&self, block: BlockId) -> Vec<Value> {
        let (facts, function) = (self.facts, self.facts.function);
        let is_vector = |value: &Value| facts.shapes.values[*value].lanes == Lanes::Varying && !facts.floating[*value];
        let mut live = rustc_hash::FxHashSet::default();
        for successor in function.blocks[block].exit.successors() {
            live.extend(facts.liveness.live_in[successor].iter().copied().filter(is_vector));
            let inputs = function.phis(successor).flat_map(|(_, incoming)| incoming).filter(|(from, _)| *from == block);
            live.extend(inputs.map(|&(_, value)| value).filter(is_vector));
        }
        let mut most: Vec<_> = live.iter().copied().collect();
        for &value in function.blocks[block].body.iter().rev() {
            if !matches!(function.op(value), Op::Phi(_)) {
                live.remove(&value);
                live.extend(function.op(value).operands().into_iter().filter(is_vector));
            }
            if live.len() > most.len() {
                most = live.iter().copied().collect();
            }
        }
        most
    }

    pub fn cycles_per_item(&self, layout: &Layout) -> f32 {
        if layout.width() == 1 {
            return self.scalar_cycles();
        }
        let level_cycles = |level: &Level| {
            let mask_registers = layout.rows as f32 * self.registers(Type::Bool, layout);
            let masks = level.divergent_branches * (2.0 + 3.0 * VECTOR * mask_registers);
            let issue = masks + level.values.iter().map(|&value| self.issue(value, layout)).sum::<f32>();
            let in_registers = |&value: &Value| {
                self.copies(value, layout) * self.registers_of(value, self.facts.function.ty(value), layout)
            };
            let held_masks = if self.target.has_mask_registers() { 0.0 } else { level.divergent_branches.min(1.0) };
            let needed = level.crowd.iter().map(in_registers).sum::<f32>() + held_masks * mask_registers + 2.0;
            let spilled = (1.0 - self.target.registers as f32 / needed).max(0.0);
            // A spill adds a store and a load to an operation, but nothing to the wait for memory.
            let is_arithmetic = |value: &&Value| self.facts.function.op(**value).is_arithmetic();
            let arithmetic: f32 = level.values.iter().filter(is_arithmetic).map(|&v| self.issue(v, layout)).sum();
            let busy = issue + spilled * (0.25 * issue + (1.0 + spilled) * arithmetic) + SCALAR;
            // Wider tiles wait longer for their slowest work-item.
            let waste = if level.is_divergent { 1.0 + 0.1 * (layout.width() as f32).log2() } else { 1.0 };
            level.weight * waste * busy.hypot(level.latency)
        };
        let width = layout.width() as f32;
        let cycles = self.levels.iter().map(level_cycles).sum::<f32>() + TILE_OVERHEAD;
        let cache_misses = (self.private_bytes_per_item * width / PRIVATE_BUDGET).clamp(1.0, 4.0).sqrt();
        // Wider code takes longer to build, so it has to earn its place.
        let code: f32 =
            self.levels.iter().flat_map(|level| &level.values).map(|&value| self.code_size(value, layout)).sum();
        let size = 1.0 + 0.01 * width / self.target.native_lanes() as f32 + code / TOLERABLE_CODE;
        let lead = if layout.width() > u64::BITS { TWO_WORD_LEAD } else { 1.0 };
        cycles * cache_misses * size * lead / width
    }

    /// Without lanes. That wins only for code that does little but look things up, and the estimate leans against it.
    fn scalar_cycles(&self) -> f32 {
        let function = self.facts.function;
        let issue = |&value: &Value| match *function.op(value) {
            Op::Phi(_) | Op::Part(..) | Op::Keep(_) | Op::Offset { .. } | Op::Cast(CastOp::ZeroExtend, _) => 0.0,
            Op::Atomic { .. } | Op::CompareExchange { .. } | Op::Host(..) | Op::Call(..) => 20.0 + self.called,
            Op::Binary(BinaryOp::FDiv, ..) | Op::Unary(UnaryOp::Sqrt | UnaryOp::Rsqrt, _) => 4.0,
            Op::Load { count, access, .. } => {
                count as f32 * if matches!(access.space, Space::Local | Space::Constant) { 0.5 } else { 3.0 }
            }
            Op::Store { ref values, .. } => 3.0 * values.len() as f32,
            Op::Barrier(_) => TILE_OVERHEAD,
            _ if function.ty(value).is_float() => 0.6,
            _ => 0.3,
        };
        let level_cycles = |level: &Level| {
            let busy = level.values.iter().map(issue).sum::<f32>() + MISPREDICTION * level.divergent_branches + 1.0;
            level.weight * busy.max(level.latency * 0.5)
        };
        self.levels.iter().map(level_cycles).sum::<f32>() + TILE_OVERHEAD
    }

    /// In machine instructions, slow paths included.
    fn code_size(&self, value: Value, layout: &Layout) -> f32 {
        let (function, shapes) = (self.facts.function, &self.facts.shapes.values);
        let each = match function.op(value).access().map(|(address, _)| shapes[address].lanes) {
            Some(Lanes::Linear(linear)) if linear.certain => 2.0 * self.registers(Type::I32, layout),
            Some(Lanes::Linear(_) | Lanes::Varying) => 12.0 * self.registers(Type::I32, layout),
            None if shapes[value].lanes == Lanes::Varying => self.registers_of(value, function.ty(value), layout),
            _ => 1.0,
        };
        each * self.copies(value, layout)
    }

    fn copies(&self, value: Value, layout: &Layout) -> f32 {
        if self.facts.shapes.values[value].rows { layout.rows as f32 } else { 1.0 }
    }

    fn registers(&self, ty: Type, layout: &Layout) -> f32 {
        let bytes = if ty == Type::Bool { 4 } else { ty.bytes() };
        (bytes * layout.lanes).div_ceil(self.target.vector_bytes) as f32
    }

    /// The members of a pack share their registers.
    fn registers_of(&self, value: Value, ty: Type, layout: &Layout) -> f32 {
        let packs = &self.facts.packs;
        let count = packs.leader(value).map_or(1, |leader| packs.members(leader).len() as u32);
        self.registers(ty, &Layout { lanes: layout.lanes * count, ..*layout }) / count as f32
    }

    fn issue(&self, value: Value, layout: &Layout) -> f32 {
        let function = self.facts.function;
        let (op, Shape { lanes, .. }) = (function.op(value), self.facts.shapes.values[value]);
        let widest = op.operands().into_iter().chain([value]).map(|v| function.ty(v)).max_by_key(|ty| ty.bits());
        let registers = self.registers_of(value, widest.unwrap_or(Type::I32), layout);
        let per_lane = layout.lanes as f32;
        let cycles = match *op {
            _ if self.facts.runs_across_rows(value) => {
                // A lane's elements are shared by the rows, and so is a cache line.
                let is_near = op.access().is_some_and(|(_, access)| access.space == Space::Local);
                per_lane
                    * (0.25 + 1.0 / layout.rows.min(4) as f32 + if is_near { 0.0 } else { 2.0 / layout.rows as f32 })
            }
            Op::Load { address, count, access } if self.facts.packs.is_packed_access(value) => {
                self.packed_access(address, function.ty(value).bytes() * count, access.space, layout)
            }
            Op::Store { address, ref values, access } if self.facts.packs.is_packed_access(value) => {
                let bytes = function.ty(values[0]).bytes() * values.len() as u32;
                self.packed_access(address, bytes, access.space, layout)
            }
            Op::Load { address, count: 1, .. }
                if function.ty(value) == Type::I8 && self.is_byte_table(address, layout) =>
            {
                BYTE_TABLE * per_lane
            }
            Op::Load { address, count, access } => {
                self.access(address, function.ty(value), count, access.space, false, layout)
            }
            Op::Store { address, ref values, access } => {
                self.access(address, function.ty(values[0]), values.len() as u32, access.space, true, layout)
            }
            Op::Atomic { access, .. } | Op::CompareExchange { access, .. } if access.space == Space::Local => {
                2.0 * per_lane
            }
            Op::Atomic { .. } | Op::CompareExchange { .. } | Op::Host(..) => 10.0 * per_lane,
            Op::Call(..) => 20.0 + self.called.min(300.0) * VECTOR * self.registers(Type::I32, layout).powf(1.2),
            Op::Barrier(_) => return TILE_OVERHEAD,
            Op::Phi(_) | Op::Part(..) | Op::Keep(_) => 0.0,
            _ if lanes != Lanes::Varying => SCALAR,
            Op::Offset { .. } => 0.0,
            _ if self.facts.floating[value] && function.ty(value) == Type::I64 => 0.0,
            Op::Binary(BinaryOp::FDiv, ..) | Op::Unary(UnaryOp::Sqrt | UnaryOp::Rsqrt, _) => 4.0 * registers,
            _ => VECTOR * registers,
        };
        cycles * self.copies(value, layout)
    }

    fn is_byte_table(&self, address: Value, layout: &Layout) -> bool {
        let (facts, Op::Offset { base, index, scale: 1 }) = (self.facts, self.facts.function.op(address)) else {
            return false;
        };
        let shapes = [base, index].map(|&value| facts.shapes.values[value].lanes);
        let fills_a_register = self.target.byte_shuffle.is_some_and(|(_, bytes)| layout.lanes >= bytes);
        fills_a_register && shapes == [Lanes::Uniform, Lanes::Varying] && facts.small_index(*index).is_some()
    }

    /// With this many bytes for each lane.
    fn packed_access(&self, address: Value, bytes: u32, space: Space, layout: &Layout) -> f32 {
        let per_line = if space == Space::Local { 0.0 } else { 2.0 };
        match self.facts.shapes.values[address].lanes {
            Lanes::Linear(linear) if linear.stride == i64::from(bytes) => {
                let (registers, lines) =
                    ((bytes * layout.lanes).div_ceil(self.target.vector_bytes), (bytes * layout.lanes).div_ceil(64));
                0.5 * registers as f32 + per_line * lines as f32 + f32::from(u8::from(!linear.certain))
            }
            _ => layout.lanes as f32 * (1.25 + per_line),
        }
    }

    fn access(&self, address: Value, ty: Type, count: u32, space: Space, is_store: bool, layout: &Layout) -> f32 {
        let (elements, lanes) = (count as f32, layout.lanes as f32);
        let is_near = matches!(space, Space::Local | Space::Private);
        let per_line = if is_near { 0.0 } else { 2.0 };
        // A table in constant memory is small.
        let per_miss = if space == Space::Constant { 0.0 } else { per_line };
        match self.facts.shapes.values[address].lanes {
            Lanes::Uniform => 0.5 * elements,
            Lanes::Linear(linear) if linear.stride == 0 => 1.0 + 0.5 * elements,
            Lanes::Linear(linear) if space == Space::Private || is_dense(linear.stride, ty.bytes(), count) => {
                let step = (linear.stride.unsigned_abs() as f32 / ty.bytes() as f32).min(16.0);
                let lines = (step * lanes * ty.bytes() as f32 / 64.0).ceil();
                let moves = self.registers(ty, layout) * step.max(elements) * if step > 1.0 { 1.5 } else { 0.5 };
                moves * (1.0 + f32::from(u8::from(is_store))) + per_line * lines + f32::from(u8::from(!linear.certain))
            }
            _ => lanes * (1.25 + per_miss + 0.25 * elements),
        }
    }
}

fn latency(op: &Op, ty: Type) -> f32 {
    match op {
        Op::Phi(_) | Op::Part(..) | Op::Keep(_) => 0.0,
        Op::Binary(BinaryOp::FDiv, ..) | Op::Unary(UnaryOp::Sqrt | UnaryOp::Rsqrt, _) | Op::Load { .. } => 12.0,
        Op::Binary(BinaryOp::Mul, ..) | Op::Compare(..) => 3.0,
        Op::Select(..) => 1.0,
        _ if ty.is_float() => 4.0,
        _ => 1.0,
    }
}
