//! Finds the accesses to local memory that can race. One cannot if every access that conflicts with it is on the other
//! side of a barrier: that is so for most reads of a tile.

use crate::roots::Roots;
use crate::{ObjectId, Use, Uses};
use rustc_hash::{FxHashMap, FxHashSet};
use softwarp_ir::analysis::BlockOrder;
use softwarp_ir::*;
use std::collections::BTreeSet;

const LOCAL_FENCE: i64 = 1;

/// Named by the barrier that begins it.
type Phase = Option<Value>;

/// What each access does.
pub fn uses(function: &Function) -> Arena<Value, Option<Use>> {
    let swaps = function.placed().filter(|&value| matches!(function.op(value), Op::CompareExchange { .. }));
    let swapped: FxHashSet<_> = swaps.filter_map(|swap| Some(function.op(swap).access()?.0)).collect();
    let classify = |instruction: &Instruction| {
        let (address, access) = instruction.op.access()?;
        Some(match instruction.op {
            // Without atomic loads, OpenCL 1.x reads the first guess for a compare-and-swap like this.
            Op::Load { .. } if access.order.is_some() || swapped.contains(&address) => Use::AtomicRead,
            Op::Load { .. } => Use::Read,
            Op::Store { .. } if access.order.is_none() => Use::Write,
            Op::Store { .. } | Op::Atomic { op: None, .. } => Use::AtomicWrite,
            _ => Use::AtomicUpdate,
        })
    };
    function.values.values().map(classify).collect()
}

pub fn racing_local_accesses(
    function: &Function,
    order: &BlockOrder,
    roots: &Roots,
    uses: &Arena<Value, Option<Use>>,
) -> FxHashSet<Value> {
    let accesses = phases_of_accesses(function, order);
    // An object of `None` stands for any.
    let targets = |access: Value| -> Vec<Option<ObjectId>> {
        let Some((address, manner)) = function.op(access).access() else { return Vec::new() };
        let provenance = &roots.of[address];
        let known = provenance.objects.iter().copied().filter(|&id| roots.objects[id].home.is_local()).map(Some);
        known.chain((provenance.is_loose && !roots.is_global(address, manner)).then_some(None)).collect()
    };
    let mut done = FxHashMap::<Phase, FxHashMap<Option<ObjectId>, Uses>>::default();
    for (&access, phases) in &accesses {
        for target in targets(access) {
            phases
                .iter()
                .for_each(|&phase| done.entry(phase).or_default().entry(target).or_default().extend(uses[access]));
        }
    }
    let races = |access: Value, phase: &Phase| {
        let mut others = targets(access).into_iter().flat_map(|target| {
            done[phase].iter().filter(move |(other, _)| target.is_none() || other.is_none() || **other == target)
        });
        others.any(|(_, others)| uses[access].is_some_and(|own| others.conflict_with(own)))
    };
    let racing = accesses.iter().filter(|(access, phases)| phases.iter().any(|phase| races(**access, phase)));
    racing.map(|(&access, _)| access).collect()
}

fn phases_of_accesses(function: &Function, order: &BlockOrder) -> FxHashMap<Value, BTreeSet<Phase>> {
    let (mut entering, mut accesses) = (function.blocks.table(BTreeSet::new()), FxHashMap::default());
    entering[Function::START].insert(None);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in order.blocks() {
            let mut phases = entering[block].clone();
            for &value in &function.blocks[block].body {
                match *function.op(value) {
                    Op::Barrier(flags) if function.signed_constant(flags).is_some_and(|f| f & LOCAL_FENCE != 0) => {
                        phases = BTreeSet::from([Some(value)]);
                    }
                    ref op if op.access().is_some() => drop(accesses.insert(value, phases.clone())),
                    _ => {}
                }
            }
            for next in function.blocks[block].exit.successors() {
                changed |= !phases.is_subset(&entering[next]);
                entering[next].extend(&phases);
            }
        }
    }
    accesses
}
