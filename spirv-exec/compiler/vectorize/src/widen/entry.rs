//! The entry point: the loops over work-groups and over the tiles of a group.

use crate::asm::{Ty, Val, ins, put};
use crate::widener::Widener;
use softwarp_abi::launch::{ENTRY_SYMBOL, Launch};
use softwarp_abi::variant::Remark;
use softwarp_ir::{Space, Type};
use std::collections::BTreeSet;
use std::mem::offset_of;

impl Widener<'_> {
    /// Also gives the private bytes of one tile.
    pub fn write_entry(mut self, tallies: bool) -> (String, BTreeSet<Remark>, u64) {
        let [first, count] = [(); 2].map(|()| self.asm.register(Ty::I64));
        self.read_arguments();
        if tallies {
            self.open_tally();
        }
        let counts = [0, 1].map(|dimension| self.launch_field(offset_of!(Launch, num_groups), dimension));
        let ids = [(); 3].map(|()| self.asm.cell(Ty::I64));
        let mut rest = first;
        for (id, count) in ids.into_iter().zip(counts) {
            let remainder = self.asm.binary("urem", rest, count);
            self.asm.set(id, remainder);
            rest = self.asm.binary("udiv", rest, count);
        }
        self.asm.set(ids[2], rest);

        let mut bytes_per_tile = 0;
        let some = self.asm.is_nonzero(count);
        self.when(some, |this| {
            this.repeat(count, 1, &mut |this, _| {
                let group = ids.map(|id| this.asm.get(id));
                this.enter_group(group);
                bytes_per_tile = this.write_regions();
                let mut carry = Val::TRUE;
                for dimension in 0..3 {
                    let step = this.asm.resize(carry, Type::I64, false);
                    let mut id = this.asm.add(group[dimension], step);
                    if let Some(&count) = counts.get(dimension) {
                        carry = this.asm.compare("eq", id, count);
                        id = this.asm.select(carry, Ty::I64.constant(0), id);
                    }
                    this.asm.set(ids[dimension], id);
                }
            });
        });
        self.close_tally();
        if let Some(fence) = self.unit.target.stream_fence.filter(|_| self.streams) {
            put!(self.asm, "call void @llvm.{fence}()");
        }
        put!(self.asm, "ret i32 0");
        self.asm.start(self.cancelled.0);
        let status = self.asm.get(self.cancelled.1);
        put!(self.asm, "ret {status}");
        let (launch, worker) = (self.frame.launch, self.frame.worker);
        let header = format!(
            "i32 @{ENTRY_SYMBOL}(ptr noalias dereferenceable({}) {launch:#}, {worker}, {first}, {count})",
            size_of::<Launch>()
        );
        let (text, remarks) = self.finish(format_args!("{header}"));
        (text, remarks, bytes_per_tile)
    }

    fn read_arguments(&mut self) {
        let words = self.asm.field(Ty::PTR, self.frame.launch, offset_of!(Launch, arguments));
        for (index, parameter) in self.facts.function.parameters.iter().enumerate() {
            let word = self.asm.field(Ty::holding(parameter.ty), words, 8 * index);
            let is_offset = parameter.ty == Type::Ptr && parameter.space == Space::Local;
            let value = if is_offset { self.asm.add(self.frame.local, word) } else { word };
            self.parameters.push(value);
        }
    }

    fn enter_group(&mut self, group: [Val; 3]) {
        self.place.group = group;
        for dimension in 0..3 {
            let exact = self.layout.exact_size().map(|size| Ty::I64.constant(size[dimension].into()));
            let full = exact.unwrap_or_else(|| self.launch_field(offset_of!(Launch, local_size), dimension));
            let before = self.asm.binary("mul", group[dimension], full);
            let offset = self.launch_field(offset_of!(Launch, global_offset), dimension);
            self.place.origin[dimension] = self.asm.add(before, offset);
            self.place.size[dimension] = exact.unwrap_or_else(|| {
                let global = self.launch_field(offset_of!(Launch, global_size), dimension);
                let left = self.asm.binary("sub", global, before);
                self.asm.intrinsic("umin", Ty::I64, &[full, left])
            });
        }
    }

    /// Runs `body` for 0, `step`, 2 * `step`... below `end`, which is not 0.
    pub fn repeat(&mut self, end: Val, step: u32, body: &mut dyn FnMut(&mut Self, Val)) {
        if end.as_constant().is_some_and(|end| end <= step.into()) {
            return body(self, Ty::I64.constant(0));
        }
        let ([head, again, done], before) = ([(); 3].map(|()| self.asm.label()), self.asm.block);
        self.asm.fall_into(head);
        let next = self.asm.register(Ty::I64);
        let index = ins!(self.asm, Ty::I64, "phi i64 [0, {before}], [{next:#}, {again}]");
        body(self, index);
        self.asm.fall_into(again);
        put!(self.asm, "{next:#} = add nuw nsw {index}, {step}");
        let more = self.asm.compare("ult", next, end);
        self.asm.branch(more, head, done);
        self.asm.start(done);
    }

    /// Runs `body` for each tile of the group, with the masks of its work-items. Each tile's private memory is
    /// `stride` bytes after that of the one before.
    pub fn each_tile(&mut self, stride: u64, body: &mut dyn FnMut(&mut Self, Vec<Val>)) {
        let (layout, mut extents) = (self.layout, self.place.size);
        if layout.linear {
            let total = match layout.exact_size() {
                Some(size) => Ty::I64.constant(size.iter().product::<u32>().into()),
                None => extents.into_iter().reduce(|a, b| self.asm.binary("mul", a, b)).expect("there are three"),
            };
            extents = [total, Ty::I64.constant(1), Ty::I64.constant(1)];
        }
        let mut dimensions = vec![2, 1, 0];
        dimensions.sort_by_key(|&dimension| dimension == layout.lane_dimension);
        self.nest(&dimensions, extents, Ty::I64.constant(0), &mut |this, tile| {
            let offset = this.asm.scale(tile, stride as i64);
            this.frame.private = this.asm.add(this.frame.harmless, offset);
            let masks = this.tile_masks(extents);
            body(this, masks);
        });
    }

    /// One loop for each of `dimensions`; `body` gets the number of the tile.
    fn nest(&mut self, dimensions: &[usize], extents: [Val; 3], outer: Val, body: &mut dyn FnMut(&mut Self, Val)) {
        let Some((&dimension, inner)) = dimensions.split_first() else { return body(self, outer) };
        let (extent, step) = (extents[dimension], self.layout.tile()[dimension]);
        let rounded_up = self.asm.add_constant(extent, i64::from(step) - 1);
        let tiles = self.asm.binary("lshr", rounded_up, Ty::I64.constant(step.ilog2().into()));
        let tiles =
            extent.as_constant().map_or(tiles, |extent| Ty::I64.constant((extent as u64).div_ceil(step.into()) as i64));
        self.repeat(tiles, 1, &mut |this, index| {
            let index = if this.unit.options.shuffle { this.shuffled(index, tiles, dimension) } else { index };
            this.place.local[dimension] = this.asm.scale(index, step.into());
            let tile = this.asm.multiply_add(outer, tiles, index);
            this.nest(inner, extents, tile, body);
        });
    }

    /// Rotates and perhaps reverses the order of `count` tiles, by the seed.
    fn shuffled(&mut self, index: Val, count: Val, dimension: usize) -> Val {
        let seed = self.launch_field(offset_of!(Launch, shuffle_seed), 0);
        let seed = self.asm.add(seed, self.place.group[dimension]);
        let mixed = self.asm.scale(seed, 0x5851_f42d_4c95_7f2d + 2 * dimension as i64);
        let turn = self.asm.binary("lshr", mixed, Ty::I64.constant(33));
        let turned = self.asm.add(index, turn);
        let forward = self.asm.binary("urem", turned, count);
        let complement = self.asm.not(forward);
        let backward = self.asm.add(complement, count);
        let reverse = self.asm.compare("slt", mixed, Ty::I64.constant(0));
        self.asm.select(reverse, backward, forward)
    }

    /// The lanes of each row that are inside the group.
    fn tile_masks(&mut self, extents: [Val; 3]) -> Vec<Val> {
        let layout = self.layout;
        let mut left = |dimension: usize| {
            (!layout.is_whole(dimension))
                .then(|| self.asm.binary("sub", extents[dimension], self.place.local[dimension]))
        };
        let (lanes_left, rows_left) = (left(layout.lane_dimension), left(layout.row_dimension));
        let everyone = self.vector_ty(Type::Bool).constant(-1);
        let lanes = lanes_left.map_or(everyone, |left| {
            let left = self.asm.intrinsic("umin", Ty::I64, &[left, Ty::I64.constant(layout.lanes.into())]);
            let bound = self.linear_vector(left, 0, Type::I32);
            let inside = self.asm.compare("sgt", bound, bound.ty.ramp(1));
            self.mask_from(inside)
        });
        let row_mask = |row: u32| match rows_left.filter(|_| row > 0) {
            Some(left) => {
                let inside = self.asm.compare("ugt", left, Ty::I64.constant(row.into()));
                self.asm.select(inside, lanes, lanes.ty.constant(0))
            }
            None => lanes,
        };
        (0..layout.rows).map(row_mask).collect()
    }
}
