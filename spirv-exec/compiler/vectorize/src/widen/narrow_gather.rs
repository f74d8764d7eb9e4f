//! Gathers of bytes and halfwords, which no instruction set has: each lane gathers the aligned word that holds its
//! element, and shifts. Such a word never reaches into another page.

use super::address::{Reference, Scattered};
use crate::asm::{Ty, Val};
use crate::widener::Widener;
use softwarp_ir::Type;

impl Widener<'_> {
    /// The elements must be aligned.
    pub fn gather_narrow(&mut self, reference: &Reference) -> Val {
        let Scattered { base, index, scale } = self.scattered(reference);
        let misalignment = self.asm.and(base, Ty::I64.constant(3));
        let aligned = self.asm.binary("sub", base, misalignment);
        // The offset from `aligned` is `4 * coarse + fine`, and is never formed, since it could overflow.
        let (coarse, fine, scale) = match scale {
            1 | 2 => {
                let per_word = 4 / scale;
                let coarse = self.asm.binary("ashr", index, index.ty.constant(per_word.ilog2().into()));
                (coarse, self.asm.and(index, index.ty.constant(per_word - 1)), scale)
            }
            _ => {
                let wide = self.asm.resize(index, Type::I64, true);
                let offset = self.asm.scale(wide, scale);
                (self.asm.binary("ashr", offset, wide.ty.constant(2)), self.asm.and(offset, wide.ty.constant(3)), 1)
            }
        };
        let (fine, misalignment) = (self.asm.scale(fine, scale), self.linear_vector(misalignment, 0, fine.ty.element));
        let fine = self.asm.add(fine, misalignment);
        let carry = self.asm.binary("lshr", fine, fine.ty.constant(2));
        let index = self.asm.add(coarse, carry);
        let words = self.gather(Scattered { base: aligned, index, scale: 4 }, Type::I32, 4, reference.active.mask);

        let fine = self.asm.resize(fine, Type::I32, false);
        let bytes = self.asm.and(fine, fine.ty.constant(3));
        let bits = self.asm.binary("shl", bytes, bytes.ty.constant(3));
        let shifted = self.asm.binary("lshr", words, bits);
        let integer = if reference.element.bytes() == 1 { Type::I8 } else { Type::I16 };
        let elements = self.asm.resize(shifted, integer, false);
        self.asm.cast("bitcast", elements, reference.element.element)
    }
}
