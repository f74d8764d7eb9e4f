//! Adds the places at which parted lanes wait for each other. Each is passed at once unless the tile is parted.

use super::detour::{Detour, Emitter};
use crate::analysis::{Parting, ends_in_barrier, ends_in_yield};
use softwarp_ir::analysis::{BlockOrder, LoopId, Origin, origins};
use softwarp_ir::{Arena, BlockId, Function, Op, Space, Suspension, Type, Value};

/// With fewer instructions left, lanes gain nothing from doing them together.
const WORTH_REJOINING: usize = 8;

/// A sub-group's barrier waits for all of its lanes that are neither done nor at a work-group's barrier.
pub fn insert_sub_group_meetings(function: &mut Function, parting: &Parting) -> bool {
    let parted = parting.blocks(function);
    let before = function.blocks.len();
    for block in function.blocks.ids().filter(|&block| parted[block]) {
        // From the last, so that the others stay where they are.
        for index in (0..function.blocks[block].body.len()).rev() {
            if matches!(function.op(function.blocks[block].body[index]), Op::SubGroupBarrier(_)) {
                insert_meeting(function, block, index, Suspension::SubGroup);
            }
        }
    }
    function.blocks.len() > before
}

/// Lanes get past a lock one by one, and would do all that follows one by one too. So they wait where they have no more to
/// tell anyone: after their last shared write to memory that a wait may read. That is only a guess, and legal because the
/// scheduler lets them go on after a while.
pub fn insert_rejoins(function: &mut Function, parting: &Parting) -> bool {
    let (order, after_yields) = (BlockOrder::new(function), parting.after_yields(function));
    let spinning = innermost_waiting_loops(function, &order);
    let spins = |block| order.enclosing(block).any(|id| spinning.contains(&id));
    let watched = Watched::new(function, &order);
    let last_write =
        |block: BlockId| function.blocks[block].body.iter().rposition(|&it| watched.is_told(function.op(it)));
    let writes_later = later(function, &order, |block| spins(block) || last_write(block).is_some());
    let predecessors = function.predecessors();

    let mut places = Vec::new();
    for block in order.blocks().filter(|&block| after_yields[block] && !spins(block) && !writes_later[block]) {
        let follows_the_last_write = predecessors[block].iter().any(|&from| spins(from) || writes_later[from]);
        let index = match last_write(block) {
            Some(index) => index + 1,
            None if follows_the_last_write => function.phis(block).count(),
            None => continue,
        };
        let (body, is_last) = (&function.blocks[block].body, function.blocks[block].exit.successors().is_empty());
        let needs_step = |&it: &Value| function.op(it).access().is_some_and(|(_, access)| access.is_only_volatile());
        let is_nearly_done = (is_last || ends_in_barrier(function, block))
            && body.len() - index < WORTH_REJOINING
            && !body[index..].iter().any(needs_step);
        if !is_nearly_done && !separates_parts(function, body, index) {
            places.push((block, index));
        }
    }
    places.iter().for_each(|&(block, index)| insert_meeting(function, block, index, Suspension::Rejoin));
    !places.is_empty()
}

fn insert_meeting(function: &mut Function, block: BlockId, index: usize, kind: Suspension) {
    let detour = Detour::new(function, block, index);
    let is_parted = Emitter::at_end_of(function, block, None).add(Op::IsParted, Type::Bool);
    let no_progress = function.constant(Type::Bool, 0);
    detour.take_if(function, is_parted, Op::Suspend(kind, no_progress), None);
}

/// The memory that someone may wait for: all but the local objects that no waiting loop touches.
struct Watched {
    origins: Arena<Value, Option<Origin>>,
    touched: Vec<Option<Origin>>,
}

impl Watched {
    fn new(function: &Function, order: &BlockOrder) -> Self {
        let yielding = order.blocks().filter(|&block| ends_in_yield(function, block));
        let loops = Vec::from_iter(yielding.filter_map(|block| order.innermost[block]));
        let blocks = order.blocks().filter(|&block| order.enclosing(block).any(|id| loops.contains(&id)));
        let accesses = blocks.flat_map(|block| &function.blocks[block].body).filter_map(|&it| function.op(it).access());
        let origins = origins(function);
        let may_be_local = accesses.filter(|(_, access)| matches!(access.space, Space::Local | Space::Generic));
        let touched = may_be_local.map(|(address, _)| origins[address]).collect();
        Self { origins, touched }
    }

    fn is_told(&self, op: &Op) -> bool {
        let is_watched = |address: Value, space| match (space, self.origins[address]) {
            (Space::Private, _) => false,
            (Space::Local, Some(Origin::Unknown)) => !self.touched.is_empty(),
            (Space::Local, origin) => self.touched.iter().any(|&it| it == origin || it == Some(Origin::Unknown)),
            _ => true,
        };
        !matches!(op, Op::Load { .. })
            && op.access().is_some_and(|(address, access)| access.is_shared() && is_watched(address, access.space))
    }
}

/// The parts of a load must stay in its block.
fn separates_parts(function: &Function, body: &[Value], index: usize) -> bool {
    body[index..].iter().any(|&value| matches!(function.op(value), Op::Part(whole, _) if body[..index].contains(whole)))
}

/// The loops that yield, and have none inside them that does.
fn innermost_waiting_loops(function: &Function, order: &BlockOrder) -> Vec<LoopId> {
    let yielding = Vec::from_iter(order.blocks().filter(|&block| ends_in_yield(function, block)));
    let is_around_another =
        |id: &LoopId| yielding.iter().any(|&block| order.enclosing(block).skip(1).any(|it| it == *id));
    yielding.iter().filter_map(|&block| order.innermost[block]).filter(|id| !is_around_another(id)).collect()
}

/// Whether a block that `is_wanted` may follow each block, in the same round of their loops and before a barrier.
fn later(function: &Function, order: &BlockOrder, is_wanted: impl Fn(BlockId) -> bool) -> Arena<BlockId, bool> {
    let mut later = function.blocks.table(false);
    for block in order.blocks().rev().filter(|&block| !ends_in_barrier(function, block)) {
        let successors = function.blocks[block].exit.successors();
        let mut forward = successors.into_iter().filter(|&next| order.position[next] > order.position[block]);
        later[block] = forward.any(|next| is_wanted(next) || later[next]);
    }
    later
}
