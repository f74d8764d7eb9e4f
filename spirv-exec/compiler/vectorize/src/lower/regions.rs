//! Runs a group whose live work-items always stop at the same barrier: each region for every tile, then the region after
//! that barrier. Work-items that return early do not hold it up.

use super::block::Site;
use super::context::Context;
use super::flow::Flow;
use super::frame::Frame;
use super::leaves::Group;
use super::tiles::Tiles;
use super::values::{Carried, Values};
use crate::plan::{Form, Piece, Region, Regions};
use crate::technique::Technique;
use crate::vector::{Builder, Instruction, Label, Operand, Slot, Ty};
use rustc_hash::FxHashMap;
use softwarp_ir::analysis::Schedule;
use softwarp_ir::{BlockId, Predicate, Type, Value};

/// A value that the whole group shares.
#[derive(Clone, Copy)]
struct Shared {
    /// What this region's tiles read.
    current: Slot,
    /// What they leave for the next.
    coming: Slot,
}

/// Where a region may lead.
struct Follower {
    start: BlockId,
    label: Label,
    renewed: Vec<Shared>,
}

struct GroupRun<'a> {
    b: &'a Builder<'a>,
    frame: &'a Frame<'a>,
    regions: &'a Regions,
    tiles: Tiles<'a>,
    shared: FxHashMap<Value, Shared>,
    labels: FxHashMap<BlockId, Label>,
    done: Label,
}

pub fn lower_regions(frame: &Frame, group: Group) {
    let (b, regions) = (frame.b, &frame.kernel.regions);
    let share = |&value: &Value| {
        frame.count(Technique::ShareAcrossBarrier);
        let ty = frame.plan.scalar_ty(value);
        (value, Shared { current: b.slot(ty), coming: b.slot(ty) })
    };
    let run = GroupRun {
        b,
        frame,
        regions,
        tiles: Tiles::new(frame, group),
        shared: regions.shared.iter().map(share).collect(),
        labels: regions.list.iter().map(|region| (region.start, b.label())).collect(),
        done: b.label(),
    };
    let facts = frame.plan.facts;
    if regions.list.iter().any(|region| facts.recomputes_after(region.start)) {
        frame.count(Technique::RecomputeAfterBarrier);
    }
    b.jump(run.labels[&regions.list[0].start]);
    regions.list.iter().for_each(|region| run.region(region));
    b.start(run.done);
}

impl GroupRun<'_> {
    fn region(&self, region: &Region) {
        let (b, facts) = (self.b, self.frame.plan.facts);
        let is_barrier = |block| facts.function.suspension(block).is_some();
        let schedule = Schedule::new(facts.function, facts.order, &facts.shapes.divergent, &[region.start], is_barrier);
        let is_made_here = |&&value: &&Value| {
            facts.general().homes[value].is_some_and(|home| schedule.stops[facts.order.position[home]].is_some())
        };
        let (next, mut followers) = (b.slot(Ty::I32), Vec::new());
        let mut at_barrier = |site: Site, start: BlockId| {
            let made = Vec::from_iter(facts.liveness.live_in[start].iter().filter(is_made_here).copied());
            made.iter().for_each(|&value| self.save(site.values, value));
            self.record_destinations(site, start);
            b.set(next, Ty::I32.constant(start.0.into()));
            let renewed = made.iter().filter_map(|value| self.shared.get(value)).copied().collect();
            followers.push(Follower { start, label: b.label(), renewed });
        };

        b.start(self.labels[&region.start]);
        b.set(next, Ty::I32.constant(0));
        self.tiles.each(&mut |leaves, mut masks| {
            let values = Values::new(leaves);
            b.when(self.take_destinations(&values, region, &mut masks), || {
                let flow = Flow::new(&values, &schedule, &masks);
                let enter = || {
                    facts.liveness.live_in[region.start].iter().for_each(|&value| self.restore(&values, value));
                    flow.begin_at(region.start);
                };
                flow.run(enter, &mut at_barrier);
            });
        });

        let cases = followers.iter().map(|follower| (follower.start.0, follower.label)).collect();
        b.effect(Instruction::Switch { selector: b.get(next), cases, otherwise: self.done });
        for Follower { start, label, renewed } in followers {
            b.start(label);
            for Shared { current, coming } in renewed {
                b.set(current, b.get(coming));
                b.set(coming, coming.ty.undefined());
            }
            b.jump(self.labels[&start]);
        }
    }

    fn save(&self, values: &Values, value: Value) {
        match self.shared.get(&value) {
            Some(shared) => self.b.set(shared.coming, values.scalar(value, 0)),
            None => Context(values).save(value, None),
        }
    }

    fn restore(&self, values: &Values, value: Value) {
        let scalar = Carried::Value(Piece { value, row: 0, form: Form::Scalar });
        match self.shared.get(&value) {
            Some(shared) => self.b.set(values.slot(scalar), self.b.get(shared.current)),
            None => Context(values).restore(value),
        }
    }

    /// Narrows `masks` to the lanes that are bound for this region, and gives whether there are any.
    fn take_destinations(&self, values: &Values, region: &Region, masks: &mut [Operand]) -> Operand {
        let (b, ty) = (self.b, values.plan.vector_ty(Type::I32));
        let Some(offset) = self.regions.destinations else { return Operand::TRUE };
        for (row, mask) in (0..).zip(&mut *masks) {
            let pointer = values.leaves.tile_pointer(offset + row * ty.bytes());
            if region.is_partial {
                *mask = b.mask_from(b.compare_constant(Predicate::Eq, b.load(ty, pointer, 4), region.start.0));
            }
            b.store(ty.constant(0), pointer, 4);
        }
        if region.is_partial { b.any(b.union(masks)) } else { Operand::TRUE }
    }

    fn record_destinations(&self, site: Site, start: BlockId) {
        let (b, ty) = (self.b, site.values.plan.vector_ty(Type::I32));
        let is_partial = self.regions.list.iter().any(|region| region.start == start && region.is_partial);
        let Some(offset) = self.regions.destinations.filter(|_| is_partial) else { return };
        self.frame.count(Technique::PartialBarrier);
        for (row, &mask) in (0..).zip(site.masks) {
            let pointer = site.values.leaves.tile_pointer(offset + row * ty.bytes());
            let old = b.load(ty, pointer, 4);
            b.store(b.blend(mask, ty.constant(start.0.into()), old), pointer, 4);
        }
    }
}
