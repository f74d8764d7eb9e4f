//! Masks. A mask has an element of [`crate::target::Target::mask`] for each lane, all ones or all zeros. *Truths* are
//! vectors of single bits, which comparisons give and selections take.

use super::{Builder, Element, Intrinsic, Opcode, Operand, Ty};
use softwarp_ir::Predicate;

impl Builder<'_> {
    pub fn truths(&self, mask: Operand) -> Operand {
        match mask.ty.element {
            Element::BOOL => mask,
            _ if mask.is_ones() => mask.ty.of(Element::BOOL).constant(-1),
            _ => self.compare_constant(Predicate::Slt, mask, 0),
        }
    }

    /// A scalar stays as it is.
    pub fn mask_from(&self, truths: Operand) -> Operand {
        if truths.ty.is_scalar() { truths } else { self.resize_signed(truths, self.target.mask) }
    }

    pub fn blend(&self, mask: Operand, yes: Operand, no: Operand) -> Operand {
        self.select(self.truths(mask), yes, no)
    }

    /// An integer of 64 bits or more, with a bit for each lane.
    pub fn bits(&self, mask: Operand) -> Operand {
        let (lanes, word) = (mask.ty.lanes, Element::Int(mask.ty.lanes.max(64)));
        let narrow = Ty::scalar(Element::Int(lanes));
        let packed = if mask.is_ones() { narrow.constant(-1) } else { self.reinterpret(self.truths(mask), narrow) };
        self.resize_unsigned(packed, word)
    }

    /// The number of the lowest bit that is set, as 64 bits. Poison if none is.
    pub fn lowest_bit(&self, bits: Operand) -> Operand {
        self.resize_unsigned(self.intrinsic(Intrinsic::Cttz, &[bits, Operand::TRUE]), Element::I64)
    }

    /// The same for the highest.
    pub fn highest_bit(&self, bits: Operand) -> Operand {
        let above = self.resize_unsigned(self.intrinsic(Intrinsic::Ctlz, &[bits, Operand::TRUE]), Element::I64);
        self.binary_constant(Opcode::Xor, above, bits.ty.element.bits() - 1)
    }

    pub fn any(&self, mask: Operand) -> Operand {
        self.test_mask(mask, Self::or, Predicate::Ne, 0)
    }

    pub fn all(&self, mask: Operand) -> Operand {
        self.test_mask(mask, Self::and, Predicate::Eq, -1)
    }

    /// Folds the mask into one register, and compares that register's bits.
    fn test_mask(
        &self,
        mut mask: Operand,
        fold: fn(&Self, Operand, Operand) -> Operand,
        predicate: Predicate,
        bits: i64,
    ) -> Operand {
        if let Some(value) = mask.as_constant() {
            return Ty::BOOL.constant(value);
        }
        while mask.ty.lanes > self.target.native_lanes() {
            let (low, high) = self.halves(mask);
            mask = fold(self, low, high);
        }
        let packed = self.reinterpret(self.truths(mask), Ty::scalar(Element::Int(mask.ty.lanes)));
        self.compare_constant(predicate, packed, bits)
    }

    pub fn union(&self, masks: &[Operand]) -> Operand {
        masks.iter().copied().reduce(|a, b| self.or(a, b)).expect("there is a mask")
    }

    pub fn intersection(&self, masks: impl IntoIterator<Item = Operand>) -> Operand {
        masks.into_iter().reduce(|a, b| self.and(a, b)).expect("there is a mask")
    }
}
