//! Masks, and the small control structures that instructions are made of.

use crate::asm::{Asm, Ty, Val, ins};
use crate::widener::Widener;
use softwarp_ir::Type;

impl Widener<'_> {
    /// A vector of `i1` from a mask.
    pub fn truths(&mut self, mask: Val) -> Val {
        match mask.ty.element {
            Type::Bool => mask,
            _ if mask.is_ones() => mask.ty.of(Type::Bool).constant(-1),
            _ => self.asm.compare("slt", mask, mask.ty.constant(0)),
        }
    }

    /// A mask from a vector of `i1`; a scalar stays as it is.
    pub fn mask_from(&mut self, truths: Val) -> Val {
        if truths.ty.lanes == 0 { truths } else { self.asm.resize(truths, self.unit.target.mask, true) }
    }

    /// An integer of [`word_size`] with a bit for each lane. Its `ty` is right only for up to 64 lanes.
    pub fn bits(&mut self, mask: Val) -> Val {
        let lanes = mask.ty.lanes;
        if mask.is_ones() {
            return Ty::I64.constant((u64::MAX >> 64_u32.saturating_sub(lanes)) as i64);
        }
        let truths = self.truths(mask);
        let packed = ins!(self.asm, Ty::I64, "bitcast {truths} to i{lanes}");
        if lanes >= 64 { packed } else { ins!(self.asm, Ty::I64, "zext i{lanes} {packed:#} to i64") }
    }

    /// Counts zeros by `cttz` or `ctlz` in the [`Self::bits`] of `mask`, or a part of them. Poison if none is set.
    pub fn count_zeros(&mut self, intrinsic: &str, mask: Val, bits: Val) -> Val {
        let size = word_size(mask);
        let count = ins!(self.asm, Ty::I64, "call i{size} @llvm.{intrinsic}(i{size} {bits:#}, i1 true)");
        if size == 64 { count } else { ins!(self.asm, Ty::I64, "trunc i{size} {count:#} to i64") }
    }

    pub fn any(&mut self, mask: Val) -> Val {
        self.reduce_mask(mask, Asm::or, "ne", 0)
    }

    pub fn all(&mut self, mask: Val) -> Val {
        self.reduce_mask(mask, Asm::and, "eq", -1)
    }

    fn reduce_mask(&mut self, mut mask: Val, fold: fn(&mut Asm, Val, Val) -> Val, predicate: &str, bits: i64) -> Val {
        if let Some(value) = mask.as_constant() {
            return Ty::BOOL.constant(value);
        }
        while mask.ty.lanes > self.unit.target.native_lanes() {
            let half = mask.ty.lanes / 2;
            let (low, high) = (self.asm.permute(mask, 0..half), self.asm.permute(mask, half..2 * half));
            mask = fold(&mut self.asm, low, high);
        }
        let (truths, lanes) = (self.truths(mask), mask.ty.lanes);
        let packed = ins!(self.asm, Ty::I64, "bitcast {truths} to i{lanes}");
        ins!(self.asm, Ty::BOOL, "icmp {predicate} i{lanes} {packed:#}, {bits}")
    }

    /// The lanes that are active in some row.
    pub fn union(&mut self, masks: &[Val]) -> Val {
        masks.iter().copied().reduce(|a, b| self.asm.or(a, b)).expect("a tile has a row")
    }

    /// The lanes for which one row of an instruction runs, and whether there is any.
    pub fn active(&mut self, differs_by_row: bool, row: u32) -> Active {
        if differs_by_row && self.layout.rows > 1 {
            let mask = self.masks[row as usize];
            Active { mask, any: self.any(mask) }
        } else {
            Active { mask: self.union(&self.masks.clone()), any: Val::TRUE }
        }
    }

    pub fn blend(&mut self, mask: Val, yes: Val, no: Val) -> Val {
        let truths = self.truths(mask);
        self.asm.select(truths, yes, no)
    }

    pub fn when(&mut self, condition: Val, write: impl FnOnce(&mut Self)) {
        self.either(condition, write, |_| {});
    }

    /// [`Self::mostly`] without results.
    pub fn either(&mut self, condition: Val, fast: impl FnOnce(&mut Self), slow: impl FnOnce(&mut Self)) {
        self.mostly(condition, |this| (fast(this), Vec::new()).1, |this| (slow(this), Vec::new()).1);
    }

    /// Writes both sides of a condition that nearly always holds, and merges their results.
    pub fn mostly(
        &mut self,
        condition: Val,
        fast: impl FnOnce(&mut Self) -> Vec<Val>,
        slow: impl FnOnce(&mut Self) -> Vec<Val>,
    ) -> Vec<Val> {
        if condition.is_ones() {
            return fast(self);
        }
        let [yes, no, done] = [(); 3].map(|()| self.asm.label());
        self.asm.branch_likely(condition, yes, no);
        self.asm.start(yes);
        let (fast_results, yes) = (self.scoped(fast), self.asm.block);
        self.asm.jump(done);
        self.asm.start(no);
        let was_cold = std::mem::replace(&mut self.cold, true);
        let (slow_results, no) = (self.scoped(slow), self.asm.block);
        self.cold = was_cold;
        self.asm.fall_into(done);
        let merge = |(a, b): (Val, Val)| ins!(self.asm, a.ty, "phi {} [{a:#}, {yes}], [{b:#}, {no}]", a.ty);
        fast_results.into_iter().zip(slow_results).map(merge).collect()
    }
}

/// The bits of the integer that holds a mask.
pub fn word_size(mask: Val) -> u32 {
    mask.ty.lanes.max(64)
}

#[derive(Clone, Copy)]
pub struct Active {
    pub mask: Val,
    pub any: Val,
}
