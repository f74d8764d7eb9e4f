//! The addresses of one row, in the form that a method needs.

use crate::lower::block::{Active, Site};
use crate::lower::values::Values;
use crate::plan::{Addressing, Index};
use crate::technique::Technique;
use crate::vector::{Builder, Element, LaneArray, Opcode, Operand};
use softwarp_ir::Value;

#[derive(Clone, Copy)]
pub struct Addresses<'a> {
    values: &'a Values<'a>,
    plan: &'a Addressing,
    address: Value,
    /// Added to the address.
    bytes: i64,
    pub row: u32,
    pub active: Active,
}

/// The addresses `base + index * scale`, where `index` is a signed vector.
#[derive(Clone, Copy)]
pub struct Scattered {
    pub base: Operand,
    pub index: Operand,
    pub scale: i64,
}

/// Addresses that are ready to be taken one at a time.
#[derive(Clone, Copy)]
pub struct LanePointers {
    base: Operand,
    /// Without them, the index is the lane.
    indices: Option<LaneArray>,
    scale: i64,
}

impl<'a> Addresses<'a> {
    pub fn new(site: Site<'a>, plan: &'a Addressing, address: Value, row: u32, active: Active) -> Self {
        Self { values: site.values, plan, address, bytes: 0, row, active }
    }

    pub fn plus(self, bytes: i64) -> Self {
        Self { bytes: self.bytes + bytes, ..self }
    }

    /// Whether a linear address has its stride in this row.
    pub fn check(&self) -> Operand {
        self.values.check(self.address, self.row)
    }

    /// So many bytes from lane 0 of a uniform or linear address.
    pub fn first(&self, bytes: i64) -> Operand {
        self.values.b.add_constant(self.values.base(self.address, self.row), self.bytes + bytes)
    }

    /// The same as a pointer, which is harmless if the row is idle.
    pub fn safe_pointer(&self, bytes: i64) -> Operand {
        let b = self.values.b;
        b.pointer(b.select(self.active.any, self.first(bytes), self.values.frame.private_arena))
    }

    /// What the shared terms add up to in lane 0.
    pub fn base(&self) -> Operand {
        let b = self.values.b;
        let add = |sum, &(term, factor): &(Value, i64)| b.add(sum, b.scale(self.values.base(term, self.row), factor));
        b.add_constant(self.plan.shared.iter().fold(Operand::word(0), add), self.bytes)
    }

    pub fn scattered(&self) -> Scattered {
        let (b, values, base) = (self.values.b, self.values, self.base());
        match self.plan.index {
            Index::Lane => Scattered { base, index: self.offsets(Element::I32), scale: 1 },
            Index::Wide => Scattered { base, index: self.offsets(Element::I64), scale: 1 },
            Index::Anchored(anchor) => {
                values.frame.count(Technique::AnchoredIndex);
                let start = values.base(anchor, self.row);
                let shared = values.linear_vector(b.subtract(base, start), 0, Element::I32);
                Scattered { base: start, index: b.add(self.offsets(Element::I32), shared), scale: 1 }
            }
            Index::Extended { input, signed, scale } => {
                values.frame.count(Technique::ExtendedIndex);
                let input = values.vector(input, self.row);
                if signed || input.ty.element != Element::I32 {
                    return Scattered { base, index: b.resize(input, Element::I32, signed), scale };
                }
                // Gathers take signed indices. Flipping the top bit subtracts 2^31, which the base makes up for.
                let bias: i64 = 1 << 31;
                let index = b.binary_constant(Opcode::Xor, input, bias);
                Scattered { base: b.add_constant(base, bias.wrapping_mul(scale)), index, scale }
            }
        }
    }

    /// What the stride and the varying terms add, in bytes.
    fn offsets(&self, element: Element) -> Operand {
        let b = self.values.b;
        let add = |sum, &(term, factor): &(Value, i64)| {
            b.add(sum, b.scale(b.resize_signed(self.values.vector(term, self.row), element), factor))
        };
        self.plan.varying.iter().fold(self.active.mask.ty.of(element).ramp(self.plan.stride), add)
    }

    pub fn by_lane(&self) -> LanePointers {
        if self.plan.varying.is_empty() {
            return LanePointers { base: self.first(0), indices: None, scale: self.plan.stride };
        }
        let Scattered { base, index, scale } = self.scattered();
        LanePointers { base, indices: Some(LaneArray::spill(self.values.b, index)), scale }
    }

    /// The same, with those of idle lanes replaced by that of an active one, or by a harmless one. The address varies.
    pub fn by_lane_with_stand_in(&self) -> LanePointers {
        let (b, Active { mask, any }, pointers) = (self.values.b, self.active, self.by_lane());
        if mask.is_ones() {
            return pointers;
        }
        let indices = pointers.indices.expect("the address varies");
        let stand_in = indices.get(b, b.select(any, b.lowest_bit(b.bits(mask)), Operand::word(0)));
        let stand_in = b.select(any, stand_in, stand_in.ty.constant(0));
        let readable = b.blend(mask, indices.reload(b), self.values.broadcast(stand_in));
        let base = b.select(any, pointers.base, self.values.frame.private_arena);
        LanePointers { base, indices: Some(LaneArray::spill(b, readable)), ..pointers }
    }
}

impl Scattered {
    /// A vector of pointers, in the form that becomes one gather.
    pub fn pointers(self, b: &Builder) -> Operand {
        let base = b.pointer(self.base);
        match u32::try_from(self.scale) {
            Ok(scale @ 1..) => b.index(base, self.index, scale.into()),
            _ => b.index(base, b.scale(b.resize_signed(self.index, Element::I64), self.scale), 1),
        }
    }
}

impl LanePointers {
    pub fn get(self, b: &Builder, lane: Operand) -> Operand {
        let index = self.indices.map_or(lane, |indices| indices.get(b, lane));
        b.pointer(b.add(self.base, b.scale(b.resize_signed(index, Element::I64), self.scale)))
    }
}
