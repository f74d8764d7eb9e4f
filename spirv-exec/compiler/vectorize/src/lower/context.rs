//! Keeps a tile's values in its part of the private arena while it is suspended.

use super::values::{Carried, Values};
use crate::plan::Piece;
use crate::vector::{Operand, Ty};
use softwarp_ir::Value;

pub struct Context<'a>(pub &'a Values<'a>);

impl Context<'_> {
    /// With a mask, the other lanes keep what they have saved. Scalars need none: they are the same for all that save them.
    pub fn save(&self, value: Value, mask: Option<Operand>) {
        let (b, values) = (self.0.b, self.0);
        for piece in values.plan.saved_pieces(value) {
            let (mut held, pointer) = (values.piece(piece), self.pointer(piece));
            if let Some(mask) = mask.filter(|_| !held.ty.is_scalar()) {
                let old = b.load(held.ty, pointer, natural_align(held.ty));
                held = b.blend(b.repeat_lanes(mask, held.ty.lanes / mask.ty.lanes), held, old);
            }
            b.store(held, pointer, natural_align(held.ty));
        }
    }

    pub fn restore(&self, value: Value) {
        let (b, values) = (self.0.b, self.0);
        let saved = values.plan.saved_pieces(value);
        for &piece in &saved {
            let slot = values.slot(Carried::Value(piece));
            b.set(slot, b.load(slot.ty, self.pointer(piece), natural_align(slot.ty)));
        }
        for piece in values.plan.pieces(value).into_iter().filter(|piece| !saved.contains(piece)) {
            values.define(piece, values.compute(piece));
        }
    }

    fn pointer(&self, piece: Piece) -> Operand {
        self.0.leaves.tile_pointer(self.0.frame.kernel.regions.saved[&piece])
    }
}

fn natural_align(ty: Ty) -> u32 {
    ty.bytes().min(64) as u32
}
