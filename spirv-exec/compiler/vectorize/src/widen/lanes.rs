//! Work that is done one lane at a time, through arrays on the stack.

use super::mask::word_size;
use crate::asm::{Ty, Val, ins};
use crate::widener::Widener;
use softwarp_ir::Value;
use softwarp_ir::analysis::Lanes;

/// LLVM's time grows much faster than the number of addresses in a loop.
const UNROLLED_LANES: u32 = 768;

/// A vector in memory, or a scalar that stands for all its lanes.
#[derive(Clone, Copy)]
pub enum ByLane {
    Same(Val),
    Array { pointer: Val, ty: Ty },
}

impl Widener<'_> {
    /// Stack space that lasts until the next instruction of the kernel.
    pub fn scratch(&mut self, bytes: u64) -> Val {
        let pointer = self.asm.pointer_plus(self.frame.scratch, self.scratch_used);
        self.scratch_used += bytes.next_multiple_of(64);
        self.scratch_bytes = self.scratch_bytes.max(self.scratch_used);
        pointer
    }

    pub fn lane_array(&mut self, ty: Ty) -> ByLane {
        ByLane::Array { pointer: self.scratch(ty.bytes()), ty }
    }

    pub fn spill(&mut self, vector: Val) -> ByLane {
        if vector.ty.lanes == 0 {
            return ByLane::Same(vector);
        }
        let pointer = self.scratch(vector.ty.bytes());
        self.asm.store(vector, pointer, 64);
        ByLane::Array { pointer, ty: vector.ty }
    }

    /// The scalar of a uniform value, else its vector.
    pub fn narrowest(&mut self, value: Value, row: u32) -> Val {
        if self.shape(value).lanes == Lanes::Uniform { self.scalar(value, row) } else { self.vector(value, row) }
    }

    pub fn spill_value(&mut self, value: Value, row: u32) -> ByLane {
        let held = self.narrowest(value, row);
        self.spill(held)
    }

    pub fn pick(&mut self, from: ByLane, lane: Val) -> Val {
        match from {
            ByLane::Same(scalar) => scalar,
            ByLane::Array { pointer, ty } => {
                let element = ins!(self.asm, Ty::PTR, "getelementptr {}, {pointer}, {lane}", ty.times(0));
                self.asm.load(ty.times(0), element, ty.element.bytes())
            }
        }
    }

    /// One lane's elements of a pack.
    pub fn pick_several(&mut self, from: ByLane, lane: Val, count: u32) -> Val {
        match from {
            ByLane::Same(scalar) => self.asm.splat(scalar, count),
            ByLane::Array { pointer, ty } => {
                let elements = ins!(self.asm, Ty::PTR, "getelementptr {}, {pointer}, {lane}", ty.times(count));
                self.asm.load(ty.times(count), elements, ty.element.bytes())
            }
        }
    }

    pub fn put(&mut self, into: ByLane, lane: Val, value: Val) {
        if let ByLane::Array { pointer, .. } = into {
            let element = ins!(self.asm, Ty::PTR, "getelementptr {}, {pointer}, {lane}", value.ty);
            self.asm.store(value, element, value.ty.element.bytes());
        }
    }

    pub fn reload(&mut self, from: ByLane) -> Val {
        match from {
            ByLane::Same(scalar) => self.broadcast(scalar),
            ByLane::Array { pointer, ty } => {
                let vector = self.asm.load(ty, pointer, 64);
                self.asm.freeze(vector)
            }
        }
    }

    /// Runs `body` for each active lane, in order, with the lane's number as an `I64`.
    pub fn each_lane(&mut self, mask: Val, body: impl FnOnce(&mut Self, Val)) {
        let [head, again, done] = [(); 3].map(|()| self.asm.label());
        let (bits, size) = (self.bits(mask), word_size(mask));
        let (some, before) = (ins!(self.asm, Ty::BOOL, "icmp ne i{size} {bits:#}, 0"), self.asm.block);
        self.asm.branch(some, head, done);
        self.asm.start(head);
        let next = self.asm.register(Ty::I64);
        let left = ins!(self.asm, Ty::I64, "phi i{size} [{bits:#}, {before}], [{next:#}, {again}]");
        let lane = self.count_zeros("cttz", mask, left);
        self.scoped(|this| body(this, lane));
        self.asm.fall_into(again);
        let below = ins!(self.asm, Ty::I64, "add i{size} {left:#}, -1");
        self.asm.line(format_args!("{next:#} = and i{size} {left:#}, {below:#}"));
        let more = ins!(self.asm, Ty::BOOL, "icmp ne i{size} {next:#}, 0");
        self.asm.branch(more, head, done);
        self.asm.start(done);
    }

    /// Whether small code matters more than fast code here.
    pub fn is_compact(&self) -> bool {
        self.cold || self.unrolled_lanes > UNROLLED_LANES
    }

    /// Like [`Self::each_lane`], but without a loop where all lanes are active and the code matters.
    pub fn each_lane_quickly(&mut self, mask: Val, body: &dyn Fn(&mut Self, Val)) {
        if self.is_compact() {
            return self.each_lane(mask, body);
        }
        self.unrolled_lanes += mask.ty.lanes;
        let all = self.all(mask);
        let unrolled = |this: &mut Self| (0..mask.ty.lanes).for_each(|lane| body(this, Ty::I64.constant(lane.into())));
        self.either(all, unrolled, |this| this.each_lane(mask, body));
    }
}
