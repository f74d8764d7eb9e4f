//! Cuts the entry at its barriers into regions, each of which runs for every tile of the group before the next begins.
//! After Karrenberg and Hack, "Improving Performance of OpenCL on CPUs" (2012). A scheduled kernel is cut at
//! its other suspensions too, and its regions run in any order.

use super::storage::reserve;
use super::{FunctionPlan, Piece, Placement};
use crate::technique::Technique;
use softwarp_ir::analysis::Shape;
use softwarp_ir::{BlockId, Function, Value};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

pub struct Region {
    pub start: BlockId,
    /// Whether some work-items may have returned before its barrier.
    pub is_partial: bool,
}

pub struct Regions {
    /// The first starts the kernel.
    pub list: Vec<Region>,
    /// The values that are live across a barrier, and kept once because the whole group shares them.
    pub shared: Vec<Value>,
    /// Where the others wait, in the tile's part of the private arena.
    pub saved: BTreeMap<Piece, u64>,
    /// Where each lane's next region is, if they are not all bound for the same.
    pub destinations: Option<u64>,
    pub bytes_per_tile: u64,
}

impl Regions {
    pub fn new(entry: &FunctionPlan, placement: &Placement) -> Self {
        let (facts, function, order) = (entry.facts, entry.facts.function, entry.facts.order);
        let mut list = vec![Region { start: Function::START, is_partial: false }];
        for block in order.blocks().filter(|&block| function.suspension(block).is_some()) {
            let others = facts.group.map(|group| &group.schedule.at(order.position[block]).waiting);
            let is_partial = others.is_some_and(|others| !others.is_empty());
            list.push(Region { start: function.blocks[block].exit.successors()[0], is_partial });
        }

        let live: BTreeSet<_> = list.iter().flat_map(|region| &facts.liveness.live_in[region.start]).copied().collect();
        let is_shared = |&value: &Value| {
            facts.group.is_some_and(|group| group.values[value] == Shape::UNIFORM)
                && facts.shape(value) == Shape::UNIFORM
                && !facts.program.is_scheduled
                && facts.allows(Technique::ShareAcrossBarrier)
        };
        let (shared, own): (Vec<_>, Vec<_>) = live.into_iter().partition(is_shared);

        let mut end = placement.row_bytes * u64::from(entry.tile.rows);
        let has_partial = facts.program.is_scheduled || list.iter().any(|region| region.is_partial);
        let destinations = has_partial.then(|| reserve(&mut end, u64::from(4 * entry.tile.width()).max(64), 1));
        // The members of a pack share their pieces.
        let mut pieces =
            Vec::from_iter(BTreeSet::from_iter(own.into_iter().flat_map(|value| entry.saved_pieces(value))));
        // Sizes are powers of two, so that falling sizes need no padding.
        pieces.sort_by_key(|&piece| Reverse(entry.piece_ty(piece).bytes()));
        let place = |piece| (piece, reserve(&mut end, entry.piece_ty(piece).bytes(), 1));
        let saved = pieces.into_iter().map(place).collect();
        Self { list, shared, saved, destinations, bytes_per_tile: end.next_multiple_of(placement.row_align) }
    }

    pub fn are_several(&self) -> bool {
        self.list.len() > 1
    }
}
