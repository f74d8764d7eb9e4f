//! Cuts the kernel at its barriers into regions, each of which runs for every tile of the group before the next
//! begins. What is live across a barrier is kept once if the whole group shares it, and else in the tile's part of the
//! private arena. After Karrenberg and Hack, "Improving Performance of OpenCL on CPUs" (2012).
//!
//! Work-items that return early do not hold up a barrier. If a group's work-items stop at different barriers, which
//! is undefined, it goes on from the last one reached and the others never resume.

use crate::asm::{Cell, Label, Ty, Val, put};
use crate::widener::{Carried, Piece, Widener};
use rustc_hash::FxHashMap;
use softwarp_ir::analysis::{Schedule, Shape};
use softwarp_ir::{Arena, BlockId, Function, Type, Value, passes};

/// Where values wait during barriers.
#[derive(Default)]
pub struct Context {
    /// From the tile's private variables.
    offsets: FxHashMap<Piece, u64>,
    /// Each lane's next region, if some barrier may be reached by a part of the group.
    destinations: Option<u64>,
    /// What the current region reads, and what its tiles leave for the next.
    shared: FxHashMap<Value, (Cell, Cell)>,
    pub bytes_per_tile: u64,
}

struct Region {
    start: BlockId,
    label: Label,
    /// Whether some work-items may have returned before its barrier.
    is_partial: bool,
}

impl Widener<'_> {
    /// Writes the work of one group, and gives the private bytes that each of its tiles needs.
    pub fn write_regions(&mut self) -> u64 {
        let (function, order) = (self.facts.function, self.facts.order);
        let mut regions = vec![Region { start: Function::START, label: self.asm.label(), is_partial: false }];
        for block in order.blocks().filter(|&block| passes::ends_in_barrier(function, block)) {
            let is_partial =
                self.facts.group.is_some_and(|group| !group.schedule.at(order.position[block]).waiting.is_empty());
            regions.push(Region {
                start: function.blocks[block].exit.successors()[0],
                label: self.asm.label(),
                is_partial,
            });
        }
        let (context, homes, done) = (self.lay_out_context(&regions), function.homes(), self.asm.label());
        self.asm.jump(regions[0].label);
        for region in &regions {
            self.write_region(region, &regions, &context, &homes, done);
        }
        self.asm.start(done);
        context.bytes_per_tile
    }

    fn lay_out_context(&mut self, regions: &[Region]) -> Context {
        let mut context = Context::default();
        let mut live: Vec<_> =
            regions.iter().flat_map(|region| &self.facts.liveness.live_in[region.start]).copied().collect();
        live.sort();
        live.dedup();
        let mut pieces = Vec::new();
        for value in live {
            let is_shared = self.facts.group.is_some_and(|group| group.values[value] == Shape::UNIFORM);
            if is_shared && self.shape(value) == Shape::UNIFORM {
                let ty = self.scalar_ty(value);
                context.shared.insert(value, (self.asm.cell(ty), self.asm.cell(ty)));
            } else {
                pieces.extend(self.pieces(value));
            }
        }
        let mut end = self.unit.placement.row_bytes * u64::from(self.layout.rows);
        let mut reserve = |bytes: u64| (end, end += bytes).0;
        if regions.iter().any(|region| region.is_partial) {
            context.destinations = Some(reserve(u64::from(4 * self.layout.width()).max(64)));
        }
        // The members of a pack share their pieces.
        pieces.sort_by_key(|&(value, row, form)| (value, row, form as u8));
        pieces.dedup();
        // Sizes are powers of two, so that falling sizes need no padding.
        pieces.sort_by_key(|&piece| std::cmp::Reverse(self.piece_ty(piece).bytes()));
        context.offsets = pieces.into_iter().map(|piece| (piece, reserve(self.piece_ty(piece).bytes()))).collect();
        context.bytes_per_tile = end.next_multiple_of(self.unit.placement.row_align);
        context
    }

    fn write_region(&mut self, region: &Region, regions: &[Region], context: &Context, homes: &Homes, done: Label) {
        let (facts, function) = (self.facts, self.facts.function);
        let is_barrier = |block| passes::ends_in_barrier(function, block);
        let schedule = Schedule::new(function, facts.order, &facts.shapes.divergent, region.start, is_barrier);
        let is_made_here =
            |value: &Value| homes[*value].is_some_and(|home| schedule.stops[facts.order.position[home]].is_some());
        let (next, mut followers, mut renewed) = (self.asm.cell(Ty::I32), Vec::new(), Vec::new());
        self.asm.start(region.label);
        self.asm.set(next, Ty::I32.constant(0));

        let stride = if regions.len() > 1 { context.bytes_per_tile } else { 0 };
        self.each_tile(stride, &mut |this, mut masks| {
            let any = this.take_destinations(region, context, &mut masks);
            this.when(any, |this| {
                let restore = |this: &mut Self| {
                    facts.liveness.live_in[region.start].iter().for_each(|&v| this.restore(v, context))
                };
                this.run(&schedule, region.start, &masks, restore, &mut |this, _, resume| {
                    let follower =
                        regions.iter().find(|region| region.start == resume).expect("a barrier starts a region");
                    for &value in facts.liveness.live_in[resume].iter().filter(|value| is_made_here(value)) {
                        this.save(value, context);
                        renewed.extend(context.shared.get(&value).map(|cells| (resume, *cells)));
                    }
                    this.record_destinations(follower, context);
                    this.asm.set(next, Ty::I32.constant(resume.0.into()));
                    followers.push((follower, this.asm.label()));
                });
            });
        });

        let cases: String =
            followers.iter().map(|(region, label)| format!(" i32 {}, label {label}", region.start.0)).collect();
        let chosen = self.asm.get(next);
        put!(self.asm, "switch {chosen}, label {done} [{cases} ]");
        for (follower, label) in followers {
            self.asm.start(label);
            for (_, (current, coming)) in renewed.iter().filter(|(resume, _)| *resume == follower.start) {
                let value = self.asm.get(*coming);
                self.asm.set(*current, value);
                self.asm.set(*coming, value.ty.undefined());
            }
            self.asm.jump(follower.label);
        }
    }

    fn context_pointer(&mut self, offset: u64) -> Val {
        let address = self.asm.add_constant(self.frame.private, offset as i64);
        self.asm.pointer(address)
    }

    fn save(&mut self, value: Value, context: &Context) {
        for piece in self.pieces(value) {
            let held = self.piece(piece);
            match context.shared.get(&value) {
                Some(&(_, coming)) => self.asm.set(coming, held),
                None => {
                    let pointer = self.context_pointer(context.offsets[&piece]);
                    self.asm.store(held, pointer, held.ty.bytes().min(64) as u32);
                }
            }
        }
    }

    fn restore(&mut self, value: Value, context: &Context) {
        for piece in self.pieces(value) {
            let cell = self.cell(Carried::Value(piece));
            let held = match context.shared.get(&value) {
                Some(&(current, _)) => self.asm.get(current),
                None => {
                    let pointer = self.context_pointer(context.offsets[&piece]);
                    self.asm.load(cell.ty, pointer, cell.ty.bytes().min(64) as u32)
                }
            };
            self.asm.set(cell, held);
        }
    }

    fn destination_pointer(&mut self, offset: u64, row: usize) -> (Ty, Val) {
        let ty = self.vector_ty(Type::I32);
        (ty, self.context_pointer(offset + row as u64 * ty.bytes()))
    }

    /// Narrows `masks` to the lanes that are bound for this region, and gives whether there are any.
    fn take_destinations(&mut self, region: &Region, context: &Context, masks: &mut [Val]) -> Val {
        let Some(offset) = context.destinations else { return Val::TRUE };
        for (row, mask) in masks.iter_mut().enumerate() {
            let (ty, pointer) = self.destination_pointer(offset, row);
            if region.is_partial {
                let destinations = self.asm.load(ty, pointer, 4);
                let bound = self.asm.compare("eq", destinations, ty.constant(region.start.0.into()));
                *mask = self.mask_from(bound);
            }
            self.asm.store(ty.constant(0), pointer, 4);
        }
        if !region.is_partial {
            return Val::TRUE;
        }
        let union = self.union(masks);
        self.any(union)
    }

    fn record_destinations(&mut self, region: &Region, context: &Context) {
        let Some(offset) = context.destinations.filter(|_| region.is_partial) else { return };
        for (row, mask) in self.masks.clone().into_iter().enumerate() {
            let (ty, pointer) = self.destination_pointer(offset, row);
            let old = self.asm.load(ty, pointer, 4);
            let new = self.blend(mask, ty.constant(region.start.0.into()), old);
            self.asm.store(new, pointer, 4);
        }
    }
}

type Homes = Arena<Value, Option<BlockId>>;
