//! Finds how each value differs between the work-items of a tile, and so which branches diverge. A tile is some rows
//! of lanes. After Rosemann, Moll and Hack, "An Abstract Interpretation for SPMD Divergence on Reducible Control Flow
//! Graphs" (2021); the joins come from the schedule that the vector really follows.

use super::{BlockOrder, Linear, LoopId, Schedule, linear};
use crate::{Arena, BlockId, Exit, Function, Op, Type, Value};
use rustc_hash::FxHashMap;
use std::fmt::{self, Display, Formatter};

/// How a value differs along one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Uniform,
    Linear(Linear),
    Varying,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub lanes: Lanes,
    /// Whether it may differ from row to row.
    pub rows: bool,
}

impl Shape {
    pub const UNIFORM: Self = Self { lanes: Lanes::Uniform, rows: false };

    /// The stride of a value that is linear in every row.
    pub fn certain_stride(self) -> Option<i64> {
        match self.lanes {
            Lanes::Linear(linear) if linear.certain => Some(linear.stride),
            _ => None,
        }
    }

    /// Whether it is linear only in the rows that pass a check.
    pub fn is_checked(self) -> bool {
        matches!(self.lanes, Lanes::Linear(linear) if !linear.certain)
    }

    fn join(self, other: Self) -> Self {
        Self { lanes: linear::join(self.lanes, other.lanes), rows: self.rows || other.rows }
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.lanes {
            Lanes::Uniform => f.write_str("uniform"),
            Lanes::Linear(linear) => write!(f, "stride {}{}", linear.stride, if linear.certain { "" } else { "?" }),
            Lanes::Varying => f.write_str("varying"),
        }?;
        f.write_str(if self.rows { " by row" } else { "" })
    }
}

/// The work-items that are compared.
pub struct WorkItems<'a> {
    pub lanes: u32,
    pub has_rows: bool,
    /// False for a whole work-group, whose work-items get to an instruction at different times.
    pub lockstep: bool,
    /// Whether every id is below 2^31.
    pub small_ids: bool,
    /// The shapes of parameters, variables and queries.
    pub leaf: &'a dyn Fn(&Op) -> Shape,
}

pub struct Shapes {
    pub values: Arena<Value, Shape>,
    /// The blocks whose branch may send work-items both ways.
    pub divergent: Arena<BlockId, bool>,
    pub divergent_loops: Vec<bool>,
    /// From the start of the function, through barriers.
    pub schedule: Schedule,
    /// The loops that each `Keep` outlives.
    outlived: FxHashMap<Value, Vec<LoopId>>,
}

impl Shapes {
    /// Values that outlive their loop must go through a `Keep`, and offsets must have 64-bit indices.
    pub fn new(function: &Function, order: &BlockOrder, items: &WorkItems) -> Self {
        let divergent = function.blocks.table(false);
        let mut shapes = Self {
            values: function.values.table(Shape::UNIFORM),
            schedule: Schedule::new(function, order, &divergent, &[Function::START], |_| false),
            divergent,
            divergent_loops: vec![false; order.loops.len()],
            outlived: outlived_loops(function, order),
        };
        let mut known = function.values.table(false);
        for (value, instruction) in function.values.iter().filter(|(_, instruction)| instruction.op.is_leaf()) {
            known[value] = true;
            if !matches!(instruction.op, Op::Const(_) | Op::Unset) {
                shapes.values[value] = (items.leaf)(&instruction.op);
            }
        }
        loop {
            while shapes.propagate(function, order, items, &mut known) {}
            if !shapes.mark_divergent_branches(function) {
                return shapes;
            }
            shapes.schedule = Schedule::new(function, order, &shapes.divergent, &[Function::START], |_| false);
            shapes.divergent_loops = shapes.schedule.divergent_loops(function, order, &shapes.divergent);
        }
    }

    /// Whether a `Keep` must hold on to the values of work-items that have left.
    pub fn keeps_departed(&self, keep: Value) -> bool {
        self.outlived.get(&keep).is_some_and(|loops| loops.iter().any(|&id| self.divergent_loops[id]))
    }

    /// One sweep. Only phis remember their earlier shape, which is enough to make the sweeps end.
    fn propagate(
        &mut self,
        f: &Function,
        order: &BlockOrder,
        items: &WorkItems,
        known: &mut Arena<Value, bool>,
    ) -> bool {
        let varying = Shape { lanes: Lanes::Varying, rows: items.has_rows };
        let mut changed = false;
        for block in order.blocks() {
            for &value in &f.blocks[block].body {
                let shape = match f.op(value) {
                    Op::Phi(incoming) if incoming.iter().any(|&(from, _)| self.joins(order, from, block)) => varying,
                    Op::Phi(incoming) => {
                        let inputs = incoming.iter().map(|&(_, input)| input).chain([value]);
                        let shapes = inputs.filter(|&input| known[input]).map(|input| self.values[input]);
                        shapes.reduce(Shape::join).unwrap_or(varying)
                    }
                    _ => self.transfer(f, value, items).unwrap_or(varying),
                };
                changed |= !std::mem::replace(&mut known[value], true) || self.values[value] != shape;
                self.values[value] = shape;
            }
        }
        changed
    }

    fn joins(&self, order: &BlockOrder, from: BlockId, to: BlockId) -> bool {
        self.schedule.at(order.position[from]).joins_at(order.destination(from, to))
    }

    /// `None` if nothing is known.
    fn transfer(&self, function: &Function, value: Value, items: &WorkItems) -> Option<Shape> {
        let op = function.op(value);
        let operands = op.operands();
        let rows = operands.iter().any(|&operand| self.values[operand].rows);
        let uniform = operands.iter().all(|&operand| self.values[operand].lanes == Lanes::Uniform);
        let plain = Shape { lanes: if uniform { Lanes::Uniform } else { Lanes::Varying }, rows };
        match *op {
            Op::Load { access, .. } if access.is_shared() && !items.lockstep => None,
            Op::Load { .. } | Op::Store { .. } | Op::Part(..) => Some(plain),
            Op::Keep(kept) => (!self.keeps_departed(value)).then(|| self.values[kept]),
            Op::Vary(input) if items.lockstep => {
                // Lanes that resume together have mostly been together all along, so the stride is worth a check.
                let stride = match self.values[input].lanes {
                    Lanes::Uniform => 0,
                    Lanes::Linear(linear) => linear.stride,
                    Lanes::Varying => return None,
                };
                let is_index = function.ty(value).is_integer() || function.ty(value) == Type::Ptr;
                is_index.then_some(Shape { lanes: Lanes::Linear(Linear::guess(stride)), rows })
            }
            Op::IsParted | Op::Ballot(_) | Op::Combine(crate::Combine::Reduce, ..) => {
                items.lockstep.then_some(Shape::UNIFORM)
            }
            Op::Rarely(_) => (items.lockstep || plain == Shape::UNIFORM).then_some(Shape::UNIFORM),
            Op::Shuffle { lane, .. } => {
                (items.lockstep && self.values[lane] == Shape::UNIFORM).then_some(Shape::UNIFORM)
            }
            _ if op.is_arithmetic() && uniform => Some(plain),
            _ if op.is_arithmetic() => {
                let linear = linear::derive(function, value, &|operand| self.values[operand].lanes, items);
                Some(Shape { lanes: linear.map_or(Lanes::Varying, Lanes::Linear), rows })
            }
            _ => None,
        }
    }

    fn mark_divergent_branches(&mut self, function: &Function) -> bool {
        let mut changed = false;
        for (id, block) in function.blocks.iter() {
            if matches!(block.exit, Exit::Branch { condition, .. } if self.values[condition] != Shape::UNIFORM) {
                changed |= !std::mem::replace(&mut self.divergent[id], true);
            }
        }
        changed
    }
}

fn outlived_loops(function: &Function, order: &BlockOrder) -> FxHashMap<Value, Vec<LoopId>> {
    let homes = function.homes();
    let mut outlived = FxHashMap::<_, Vec<_>>::default();
    function.for_each_use(|value, user| {
        if let (Op::Keep(_), Some(home)) = (function.op(value), homes[value]) {
            outlived.entry(value).or_default().extend(order.loops_left(home, user));
        }
    });
    outlived
}
