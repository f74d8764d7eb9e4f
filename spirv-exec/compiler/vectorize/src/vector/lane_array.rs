//! Vectors in scratch memory, for work that is done one lane at a time.

use super::builder::STACK_ALIGN;
use super::{Builder, Operand, Ty};

#[derive(Clone, Copy)]
pub enum LaneArray {
    /// A scalar that stands for all lanes.
    Same(Operand),
    Stored {
        pointer: Operand,
        ty: Ty,
    },
}

impl LaneArray {
    /// With room for a vector of this type.
    pub fn new(b: &Builder, ty: Ty) -> Self {
        Self::Stored { pointer: b.scratch(ty.bytes()), ty }
    }

    /// From a vector or a scalar.
    pub fn spill(b: &Builder, value: Operand) -> Self {
        if value.ty.is_scalar() {
            return Self::Same(value);
        }
        let pointer = b.scratch(value.ty.bytes());
        b.store(value, pointer, STACK_ALIGN);
        Self::Stored { pointer, ty: value.ty }
    }

    pub fn get(self, b: &Builder, lane: Operand) -> Operand {
        self.get_several(b, lane, 0)
    }

    /// The short vector of one lane, where each has `count` elements.
    pub fn get_several(self, b: &Builder, lane: Operand, count: u32) -> Operand {
        match self {
            Self::Same(scalar) => scalar,
            Self::Stored { pointer, ty } => {
                let part = ty.times(count);
                b.load(part, b.index(pointer, lane, part.bytes()), ty.element.bytes())
            }
        }
    }

    /// Sets a lane's element, or its short vector.
    pub fn set(self, b: &Builder, lane: Operand, value: Operand) {
        b.store(value, b.index(self.pointer(), lane, value.ty.bytes()), value.ty.element.bytes());
    }

    /// Lanes that were never set have any value.
    pub fn reload(self, b: &Builder) -> Operand {
        match self {
            Self::Same(scalar) => scalar,
            Self::Stored { pointer, ty } => b.freeze(b.load(ty, pointer, STACK_ALIGN)),
        }
    }

    fn pointer(self) -> Operand {
        let Self::Stored { pointer, .. } = self else { unreachable!("only new arrays are written") };
        pointer
    }
}
