//! Everything that the analyses say about one function under one layout.

use crate::layout::Layout;
use crate::storage::Placement;
use rustc_hash::FxHashSet;
use softwarp_ir::analysis::{
    BlockOrder, Lanes, Liveness, Origin, Packs, Shape, Shapes, Tile, is_scattered, origins, rare_blocks,
};
use softwarp_ir::{
    Arena, BinaryOp, BlockId, CastOp, Function, FunctionId, Kernel, Op, Query, Space, Storage, Type, Value,
};

/// The most instructions that are computed again after a barrier to save storing a value.
const RECOMPUTE_LIMIT: u32 = 10;

pub struct Facts<'a> {
    pub function: &'a Function,
    pub order: &'a BlockOrder,
    pub shapes: Shapes,
    /// The shapes across the whole work-group, if there are barriers.
    pub group: Option<&'a Shapes>,
    /// Values that are computed where they are used, in the form that is needed there.
    pub floating: Arena<Value, bool>,
    pub liveness: Liveness,
    pub packs: Packs,
    /// The shapes from row to row, where there are rows and scattered accesses.
    across: Option<Shapes>,
    /// The blocks that hardly ever run.
    pub rare: Arena<BlockId, bool>,
    /// Whether anything uses a value.
    pub used: Arena<Value, bool>,
    /// Pointers into arguments that the kernel only writes. Empty if it shares memory with other threads as it runs.
    outputs: FxHashSet<Value>,
}

impl Facts<'_> {
    /// Whether an access of single elements is scattered along a row and contiguous from row to row.
    pub fn runs_across_rows(&self, value: Value) -> bool {
        let (address, element) = match *self.function.op(value) {
            Op::Load { address, count: 1, access } if !access.is_shared() => (address, value),
            Op::Store { address, ref values, access } if values.len() == 1 && !access.is_shared() => {
                (address, values[0])
            }
            _ => return false,
        };
        let size = i64::from(self.function.ty(element).bytes());
        let is_adjacent =
            |across: &Shapes| matches!(across.values[address].lanes, Lanes::Linear(l) if l.certain && l.stride == size);
        self.across.as_ref().is_some_and(is_adjacent) && is_scattered(self.function, value, &self.shapes)
    }

    pub fn is_pure_output(&self, pointer: Value) -> bool {
        self.outputs.contains(&pointer)
    }
}

/// A kernel that is ready for the analyses, with those that hold for any layout.
pub struct Analyzer<'a> {
    pub kernel: &'a Kernel,
    pub orders: &'a Arena<FunctionId, BlockOrder>,
    pub group: Option<&'a Shapes>,
    /// The functions that are called for one lane at a time.
    pub by_lane: &'a [FunctionId],
    pub small_ids: bool,
}

impl<'a> Analyzer<'a> {
    pub fn shapes(&self, id: FunctionId, order: &BlockOrder, layout: &Layout, placement: &Placement) -> Shapes {
        let has_rows = layout.rows > 1;
        let leaf = |op: &Op| match *op {
            _ if layout.width() == 1 && (id == Kernel::ENTRY || self.by_lane.contains(&id)) => Shape::UNIFORM,
            Op::Query(query, dimension) => layout.query_shape(query, dimension.into()),
            Op::Variable(variable) => placement.variable_shape(self.kernel, variable, has_rows),
            _ if id == Kernel::ENTRY => Shape::UNIFORM,
            _ => Shape { lanes: Lanes::Varying, rows: false },
        };
        let tile = Tile { lanes: layout.lanes, has_rows, lockstep: true, small_ids: self.small_ids, leaf: &leaf };
        Shapes::new(&self.kernel.functions[id], order, &tile)
    }

    pub fn facts(&self, id: FunctionId, layout: &Layout, placement: &Placement) -> Facts<'a> {
        let (function, order) = (&self.kernel.functions[id], &self.orders[id]);
        let shapes = self.shapes(id, order, layout, placement);
        let group = self.group.filter(|_| id == Kernel::ENTRY);
        let floating = choose_floating(function, order, &shapes, group);
        let mut used = function.values.table(false);
        function.for_each_use(|value, _| used[value] = true);
        let outputs = if id == Kernel::ENTRY { pure_outputs(function) } else { FxHashSet::default() };
        let has_scattered = function.placed().any(|value| is_scattered(function, value, &shapes));
        let across = (layout.rows > 1 && has_scattered)
            .then(|| self.shapes(id, order, &layout.transposed(), &placement.across_rows()));
        Facts {
            function,
            order,
            packs: Packs::new(function, order, &shapes, &|value| floating[value]),
            shapes,
            across,
            group,
            rare: rare_blocks(function, order),
            used,
            outputs,
            liveness: Liveness::new(function, &floating),
            floating,
        }
    }
}

fn pure_outputs(function: &Function) -> FxHashSet<Value> {
    let origins = origins(function);
    let (mut written, mut read) = (Vec::new(), Vec::new());
    for op in function.placed().map(|value| function.op(value)) {
        match op.access() {
            Some((_, access)) if access.is_shared() && access.space != Space::Local => return FxHashSet::default(),
            Some((address, access)) if matches!(op, Op::Store { .. }) => {
                written.extend((access.space == Space::Global).then_some(address));
            }
            Some((address, _)) if !read.contains(&origins[address]) => read.push(origins[address]),
            _ => {}
        }
    }
    written
        .retain(|&address| matches!(origins[address], Some(Origin::Parameter(_))) && !read.contains(&origins[address]));
    written.into_iter().collect()
}

/// Which values are the same for a whole work-group; `None` if the kernel has no barrier.
pub fn group_shapes(kernel: &Kernel, order: &BlockOrder) -> Option<Shapes> {
    use Query::*;
    let function = kernel.entry();
    let leaf = |op: &Op| {
        let varies = match *op {
            Op::Query(query, _) => matches!(query, GlobalId | LocalId | LocalLinearId | SubGroupId | SubGroupLocalId),
            Op::Variable(variable) => kernel.variables[variable].storage == Storage::Private,
            _ => false,
        };
        Shape { lanes: if varies { Lanes::Varying } else { Lanes::Uniform }, rows: false }
    };
    let tile = Tile { lanes: 2, has_rows: false, lockstep: false, small_ids: false, leaf: &leaf };
    let has_barrier = function.placed().any(|value| matches!(function.op(value), Op::Barrier(_)));
    has_barrier.then(|| Shapes::new(function, order, &tile))
}

/// Floating lets an access see how its address was made and a branch its condition, keeps vector forms that only a slow path needs off the fast
/// one, and carries cheap values across barriers without memory.
fn choose_floating(f: &Function, order: &BlockOrder, shapes: &Shapes, group: Option<&Shapes>) -> Arena<Value, bool> {
    let mut floating = f.values.table(false);
    // The instructions needed to compute a value from leaves and from what the whole group shares.
    let mut effort: Arena<Value, u32> = f.values.values().map(|i| if i.op.is_leaf() { 0 } else { u32::MAX }).collect();
    for value in order.blocks().flat_map(|block| &f.blocks[block].body).copied() {
        let op = f.op(value);
        if group.is_some_and(|group| group.values[value] == Shape::UNIFORM) {
            effort[value] = 0;
        } else if op.is_arithmetic() {
            effort[value] = op.operands().iter().fold(1, |sum, &operand| effort[operand].saturating_add(sum));
            let is_looked_into = match op {
                Op::Cast(CastOp::SignExtend | CastOp::ZeroExtend, _) => f.ty(value) == Type::I64,
                &Op::Binary(BinaryOp::Xor, a, b) => {
                    matches!((shapes.values[a].lanes, shapes.values[b].lanes), (Lanes::Linear(_), Lanes::Uniform))
                }
                &Op::Compare(_, a, b) => matches!(
                    (shapes.values[a].lanes, shapes.values[b].lanes),
                    (Lanes::Linear(_), Lanes::Uniform) | (Lanes::Uniform, Lanes::Linear(_))
                ),
                _ => matches!(op, Op::Offset { .. }),
            };
            floating[value] = (group.is_some() && effort[value] <= RECOMPUTE_LIMIT)
                || match shapes.values[value].lanes {
                    Lanes::Uniform => false,
                    Lanes::Linear(linear) => !linear.certain || is_looked_into,
                    Lanes::Varying => is_looked_into,
                };
        }
    }
    floating
}
