//! Stores: one scalar, one wide vector, or lane by lane, which is no slower than a scatter instruction.
//! Where lanes collide, the last one wins.

use super::address::Reference;
use super::atomic::ordering;
use super::mask::word_size;
use crate::asm::{Ty, Val, ins, put};
use crate::widener::Widener;
use softwarp_abi::launch::Launch;
use softwarp_abi::variant::RemarkKind;
use softwarp_ir::analysis::Lanes;
use softwarp_ir::{Access, Order, Value};
use std::mem::offset_of;

/// With its inputs, an output of this size no longer fits a last-level cache.
const STREAMED_BYTES: u64 = 32 << 20;

impl Widener<'_> {
    pub fn store(&mut self, store: Value, address: Value, values: &[Value], access: Access) {
        let (element, count) = (self.scalar_ty(values[0]), values.len() as u32);
        let reference = |this: &mut Self, row| {
            let active = this.active(this.shape(store).rows, row);
            Reference { address, row, bytes: 0, element, count, access, active }
        };
        let row_by_row = |this: &mut Self| {
            for row in this.rows_of(store) {
                let reference = reference(this, row);
                match this.element_step(&reference) {
                    _ if this.facts.packs.is_packed_access(store) => this.store_pack(&reference, values),
                    step if step == element.bytes() => this.store_row(&reference, values),
                    step => (0..).zip(values).for_each(|(i, &v)| this.store_row(&reference.element(i, step), &[v])),
                }
            }
        };
        let first = reference(self, 0);
        match self.rows_together(store, &first) {
            Some((together, fits)) => {
                self.either(fits, |this| this.store_across_rows(&first, together, values[0]), row_by_row)
            }
            None => row_by_row(self),
        };
    }

    fn store_row(&mut self, reference: &Reference, values: &[Value]) {
        let size = reference.element.bytes() as i64;
        let general = |this: &mut Self| {
            this.store_scattered(reference, values);
        };
        if let Some(butterfly) = self.butterfly(reference) {
            self.either(butterfly.holds, |this| this.store_butterfly(reference, &butterfly, values[0]), general);
            return;
        }
        match self.shape(reference.address).lanes {
            Lanes::Uniform => self.when(reference.active.any, |this| this.store_last_lane(reference, values)),
            Lanes::Linear(linear)
                if !reference.is_watched()
                    && linear.stride <= 128
                    && (linear.stride == size * values.len() as i64
                        || (linear.stride == -size && values.len() == 1)) =>
            {
                let check = self.check(reference.address, reference.row);
                let dense = |this: &mut Self| {
                    let vectors = this.vectors(values, reference.row);
                    let wide = this.interleave(&vectors);
                    this.store_dense(reference, wide, linear.stride < 0, &general)
                };
                let is_cold = self.is_failure_cold(reference.address);
                self.either(check, dense, |this| {
                    this.cold = is_cold;
                    general(this)
                });
            }
            _ => general(self),
        }
    }

    fn store_last_lane(&mut self, reference: &Reference, values: &[Value]) {
        let first = self.first_address(reference);
        let pointer = self.asm.pointer(first);
        for (index, &value) in (0..).zip(values) {
            let mut element = self.narrowest(value, reference.row);
            if element.ty.lanes > 0 {
                let mask = reference.active.mask;
                let bits = self.bits(mask);
                let above = self.count_zeros("ctlz", mask, bits);
                let lane = self.asm.binary("xor", above, Ty::I64.constant((word_size(mask) - 1).into()));
                element = self.asm.extract(element, lane);
            }
            self.store_element(reference, pointer, index, element);
        }
    }

    fn store_element(&mut self, reference: &Reference, pointer: Val, index: u32, element: Val) {
        let pointer = self.asm.pointer_plus(pointer, u64::from(index) * element.ty.bytes());
        match reference.access.order {
            _ if !reference.is_watched() => self.asm.store(element, pointer, reference.align()),
            Some(order) => {
                let order = ordering(if order == Order::Acquire { Order::Relaxed } else { order }, "release");
                put!(self.asm, "store atomic volatile {element}, {pointer} {order}, align {}", element.ty.bytes());
            }
            None => put!(self.asm, "store volatile {element}, {pointer}, align {}", reference.align()),
        }
    }

    /// The values in the order of memory: each lane's elements together.
    pub fn interleave(&mut self, vectors: &[Val]) -> Val {
        let (lanes, count) = (self.layout.lanes, vectors.len() as u32);
        if self.is_segmented(vectors[0].ty.times(count)) {
            let pieces = self.asm.transpose_elements(vectors);
            return self.asm.concatenate(&pieces);
        }
        let joined = self.asm.concatenate(vectors);
        if count == 1 {
            joined
        } else {
            self.asm.permute(joined, (0..lanes * count).map(|i| i % count * lanes + i / count))
        }
    }

    /// `wide` is in the order of memory, or its reverse. `apart` stores the same lane by lane.
    pub fn store_dense(&mut self, reference: &Reference, mut wide: Val, reversed: bool, apart: &dyn Fn(&mut Self)) {
        let (lanes, count, align) = (self.layout.lanes, reference.count, reference.align());
        let (mask, mut bytes) = (reference.active.mask, 0);
        if reversed {
            wide = self.asm.permute(wide, (0..lanes).rev());
            bytes = -i64::from(lanes - 1) * reference.element.bytes() as i64;
        }
        let wide_truths = |this: &mut Self| {
            let spread =
                if reversed { this.asm.permute(mask, (0..lanes).rev()) } else { this.repeat_lanes(mask, count) };
            this.truths(spread)
        };
        let target = self.unit.target;
        if reference.is_own() && !mask.is_ones() {
            let pointer = self.safe_pointer(reference, bytes);
            let (old, truths) = (self.asm.load(wide.ty, pointer, align), wide_truths(self));
            let merged = ins!(self.asm, wide.ty, "select {truths}, {wide}, {old}");
            // Volatile, or LLVM makes a masked store of this, which is slower and cannot be forwarded to a load.
            put!(self.asm, "store volatile {merged}, {pointer}, align {align}");
            return;
        }
        let first = self.first_address(reference);
        let start = self.asm.add_constant(first, bytes);
        let pointer = self.asm.pointer(start);
        let partial = |this: &mut Self| {
            if target.has_mask_registers() || (count == 1 && wide.ty.element.bytes() >= target.masked_bytes) {
                let (truths, any) = (wide_truths(this), reference.active.any);
                this.when(any, |this| {
                    put!(this.asm, "call void @llvm.masked.store({wide}, ptr align {align} {pointer:#}, {truths})")
                });
            } else {
                apart(this);
            }
        };
        if target.has_mask_registers() && !mask.is_ones() {
            return partial(self);
        }
        let all = self.all(mask);
        let cached = |this: &mut Self| {
            this.asm.store(wide, pointer, align);
        };
        let whole = |this: &mut Self| {
            let Some(streams) = this.should_stream(reference, start, wide.ty.bytes()) else { return cached(this) };
            let streamed = |this: &mut Self| {
                put!(this.asm, "store {wide}, {pointer}, align 64, !nontemporal !{{i32 1}}");
            };
            this.either(streams, streamed, cached)
        };
        self.either(all, whole, partial)
    }

    /// Whether to write whole cache lines past the caches, which saves reading them first. That pays for an output
    /// that the kernel never reads and that would not stay in the caches anyway.
    fn should_stream(&mut self, reference: &Reference, start: Val, bytes: u64) -> Option<Val> {
        self.unit.target.stream_fence?;
        if !bytes.is_multiple_of(64) || !self.facts.is_pure_output(reference.address) {
            return None;
        }
        self.streams = true;
        let sizes = [0, 1, 2].map(|dimension| self.launch_field(offset_of!(Launch, global_size), dimension));
        let items = sizes.into_iter().reduce(|a, b| self.asm.binary("mul", a, b))?;
        let least = STREAMED_BYTES * u64::from(self.layout.lanes) / bytes;
        let is_large = self.asm.compare("uge", items, Ty::I64.constant(least as i64));
        let misalignment = self.asm.and(start, Ty::I64.constant(63));
        let is_aligned = self.asm.compare("eq", misalignment, Ty::I64.constant(0));
        Some(self.asm.and(is_large, is_aligned))
    }

    /// With all lanes active: a transposition, then each lane's elements in one store.
    pub fn store_each_lane(&mut self, reference: &Reference, elements: &[Val]) {
        let addresses = self.addresses(reference);
        self.unrolled_lanes += self.layout.lanes;
        for (lane, piece) in (0..).zip(self.asm.transpose_elements(elements)) {
            let pointer = self.lane_pointer(addresses, Ty::I64.constant(lane));
            self.asm.store(piece, pointer, reference.align());
        }
    }

    fn store_scattered(&mut self, reference: &Reference, values: &[Value]) {
        let (mask, count) = (reference.active.mask, reference.count);
        self.remark(if reference.is_watched() { RemarkKind::Scalar } else { RemarkKind::Scatter });
        if count > 1 && !reference.is_watched() && !self.is_compact() {
            let (all, vectors) = (self.all(mask), self.vectors(values, reference.row));
            let whole = |this: &mut Self| this.store_each_lane(reference, &vectors);
            return self.either(all, whole, |this| this.store_scattered(reference, values));
        }
        if count > 1 && count.is_power_of_two() && !reference.is_watched() {
            let vectors = self.vectors(values, reference.row);
            let pack = self.interleave(&vectors);
            return self.store_pieces(reference, pack);
        }
        let addresses = self.addresses(reference);
        let arrays: Vec<_> = values.iter().map(|&value| self.spill_value(value, reference.row)).collect();
        self.each_lane_quickly(mask, &|this, lane| {
            let pointer = this.lane_pointer(addresses, lane);
            for (index, &array) in (0..).zip(&arrays) {
                let element = this.pick(array, lane);
                this.store_element(reference, pointer, index, element);
            }
        });
    }
}
