//! How the lanes of a row address memory.

use super::lanes::ByLane;
use super::mask::Active;
use crate::asm::{Ty, Val, ins};
use crate::transpose::SEGMENT_BYTES;
use crate::widener::Widener;
use rustc_hash::FxHashSet;
use softwarp_abi::variant::MAX_WIDTH;
use softwarp_ir::analysis::{Lanes, Linear, Rule};
use softwarp_ir::{Access, CastOp, Op, Space, Type, Value};

/// One row of a load, a store or an atomic operation.
#[derive(Clone, Copy)]
pub struct Reference {
    pub address: Value,
    pub row: u32,
    /// Added to the address.
    pub bytes: i64,
    pub element: Ty,
    /// Adjacent elements for each lane.
    pub count: u32,
    pub access: Access,
    pub active: Active,
}

impl Reference {
    /// Whether the memory belongs to this thread and has margins, so that inactive lanes may be read and rewritten.
    pub fn is_own(&self) -> bool {
        matches!(self.access.space, Space::Local | Space::Private)
    }

    /// Whether another thread may be watching, so that each element needs an access of its own.
    pub fn is_watched(&self) -> bool {
        self.access.is_shared() && !self.is_own()
    }

    pub fn align(&self) -> u32 {
        self.access.align.min(self.element.element.bytes())
    }

    /// The same for one of the elements, which are `step` bytes apart.
    pub fn element(&self, index: u32, step: u64) -> Self {
        Self { bytes: self.bytes + (u64::from(index) * step) as i64, count: 1, ..*self }
    }
}

/// Whether lanes that are `stride` bytes apart, each with `count` elements, are best read as one wide vector.
pub fn is_dense(stride: i64, element_bytes: u32, count: u32) -> bool {
    let (size, count) = (i64::from(element_bytes), i64::from(count));
    stride % size == 0
        && stride <= 128
        && ((stride == -size && count == 1) || (1..=count.max(4)).contains(&(stride / size)))
}

/// An address as a sum of values, each with its factor.
#[derive(Default)]
pub struct Terms {
    /// Those that are uniform or certainly linear, and their stride together.
    pub shared: Vec<(Value, i64)>,
    pub stride: i64,
    pub varying: Vec<(Value, i64)>,
}

/// The addresses `base + index * scale`, where `index` is a signed vector.
#[derive(Clone, Copy)]
pub struct Scattered {
    pub base: Val,
    pub index: Val,
    pub scale: i64,
}

/// Addresses that are ready to be taken one at a time.
#[derive(Clone, Copy)]
pub struct Addresses {
    base: Val,
    /// Without one, the index is the lane.
    index: Option<ByLane>,
    scale: i64,
}

impl Widener<'_> {
    /// The address of lane 0 of a uniform or linear reference.
    pub fn first_address(&mut self, reference: &Reference) -> Val {
        let base = self.base(reference.address, reference.row, true);
        self.asm.add_constant(base, reference.bytes)
    }

    /// The same as a pointer, which is harmless if the row is idle.
    pub fn safe_pointer(&mut self, reference: &Reference, bytes: i64) -> Val {
        let first = self.first_address(reference);
        let address = self.asm.add_constant(first, bytes);
        let address = self.asm.select(reference.active.any, address, self.frame.harmless);
        self.asm.pointer(address)
    }

    pub fn terms(&self, address: Value) -> Terms {
        let (mut terms, mut work) = (Terms::default(), vec![(address, 1_i64)]);
        while let Some((term, scale)) = work.pop() {
            match (self.shape(term).lanes, self.facts.function.op(term)) {
                (Lanes::Linear(linear), _) if linear.certain => {
                    terms.stride = terms.stride.wrapping_add(linear.stride.wrapping_mul(scale));
                    terms.shared.push((term, scale));
                }
                (Lanes::Uniform, _) => terms.shared.push((term, scale)),
                (_, &Op::Offset { base, index, scale: inner }) if self.facts.floating[term] => {
                    work.extend([(index, inner.wrapping_mul(scale)), (base, scale)]);
                }
                _ => terms.varying.push((term, scale)),
            }
        }
        terms
    }

    /// What the shared terms of a reference add up to in lane 0.
    pub fn sum(&mut self, shared: &[(Value, i64)], reference: &Reference) -> Val {
        let sum = shared.iter().fold(Ty::I64.constant(0), |sum, &(term, scale)| {
            let base = self.base(term, reference.row, true);
            let scaled = self.asm.scale(base, scale);
            self.asm.add(sum, scaled)
        });
        self.asm.add_constant(sum, reference.bytes)
    }

    /// Splits the address into what the lanes share and the narrowest index that tells them apart.
    pub fn scattered(&mut self, reference: &Reference) -> Scattered {
        let (row, function) = (reference.row, self.facts.function);
        let Terms { shared, stride, varying } = self.terms(reference.address);
        let base = self.sum(&shared, reference);
        if let ([(term, scale)], 0) = (varying.as_slice(), stride)
            && let Some((index, bias)) = self.narrow_index(*term, row)
        {
            return Scattered { base: self.asm.add_constant(base, bias.wrapping_mul(*scale)), index, scale: *scale };
        }
        // The whole offset from a local or private variable fits 32 bits, so its terms may wrap as they are summed.
        let is_small = reference.is_own()
            && self.unit.placement.row_bytes < 1 << 30
            && varying.iter().all(|&(term, _)| function.ty(term) != Type::Ptr);
        let anchor = self.anchor(reference.address).filter(|_| is_small && !varying.is_empty());
        let fits = varying.is_empty() && stride.unsigned_abs() < (1 << 31) / u64::from(MAX_WIDTH);
        let ty = self.vector_ty(if anchor.is_some() || fits { Type::I32 } else { Type::I64 });
        let mut index = if stride == 0 { ty.constant(0) } else { ty.ramp(stride) };
        let mut base = base;
        if let Some(anchor) = anchor {
            let start = self.base(anchor, row, true);
            let offset = self.asm.binary("sub", base, start);
            let offset = self.linear_vector(offset, 0, Type::I32);
            (base, index) = (start, self.asm.add(index, offset));
        }
        for (term, scale) in varying {
            let vector = self.vector(term, row);
            let vector = self.asm.resize(vector, ty.element, true);
            let offsets = self.asm.scale(vector, scale);
            index = self.asm.add(index, offsets);
        }
        Scattered { base, index, scale: 1 }
    }

    fn anchor(&self, mut address: Value) -> Option<Value> {
        while let Op::Offset { base, .. } = *self.facts.function.op(address) {
            address = base;
        }
        matches!(self.facts.function.op(address), Op::Variable(_) | Op::Parameter(_)).then_some(address)
    }

    /// A vector of signed `I32` and a number, whose sum is `term`.
    fn narrow_index(&mut self, term: Value, row: u32) -> Option<(Val, i64)> {
        let function = self.facts.function;
        let Op::Cast(cast @ (CastOp::SignExtend | CastOp::ZeroExtend), input) = *function.op(term) else { return None };
        if !self.facts.floating[term] || function.ty(input) == Type::Bool {
            return None;
        }
        let vector = self.vector(input, row);
        Some(match (cast, vector.ty.element) {
            (CastOp::ZeroExtend, Type::I32) => (self.asm.binary("xor", vector, vector.ty.constant(1 << 31)), 1 << 31),
            _ => (self.asm.resize(vector, Type::I32, cast == CastOp::SignExtend), 0),
        })
    }

    /// A vector of pointers, in the form that becomes one gather or scatter.
    pub fn pointers(&mut self, Scattered { base, index, scale }: Scattered) -> Val {
        let base = self.asm.pointer(base);
        let (index, scale) = match scale {
            1.. => (index, scale),
            _ => {
                let wide = self.asm.resize(index, Type::I64, true);
                (self.asm.scale(wide, scale), 1)
            }
        };
        ins!(self.asm, index.ty.of(Type::Ptr), "getelementptr [{scale} x i8], {base}, {index}")
    }

    pub fn addresses(&mut self, reference: &Reference) -> Addresses {
        let scale = match self.shape(reference.address).lanes {
            Lanes::Uniform => 0,
            Lanes::Linear(linear) if linear.certain => linear.stride,
            _ => {
                let Scattered { base, index, scale } = self.scattered(reference);
                return Addresses { base, index: Some(self.spill(index)), scale };
            }
        };
        Addresses { base: self.first_address(reference), index: None, scale }
    }

    /// Like [`Self::addresses`], with those of inactive lanes replaced by that of an active one.
    pub fn readable_addresses(&mut self, reference: &Reference) -> Addresses {
        let (mut addresses, Active { mask, any }) = (self.addresses(reference), reference.active);
        if let Some(indices) = addresses.index.filter(|_| !mask.is_ones()) {
            let bits = self.bits(mask);
            let lane = self.count_zeros("cttz", mask, bits);
            let lane = self.asm.select(any, lane, Ty::I64.constant(0));
            let active = self.pick(indices, lane);
            let active = self.asm.select(any, active, active.ty.constant(0));
            let (all, stand_in) = (self.reload(indices), self.broadcast(active));
            let readable = self.blend(mask, all, stand_in);
            addresses.index = Some(self.spill(readable));
            addresses.base = self.asm.select(any, addresses.base, self.frame.harmless);
        }
        addresses
    }

    pub fn lane_pointer(&mut self, addresses: Addresses, lane: Val) -> Val {
        let index = addresses.index.map_or(lane, |indices| self.pick(indices, lane));
        let index = self.asm.resize(index, Type::I64, true);
        let offset = self.asm.scale(index, addresses.scale);
        let address = self.asm.add(addresses.base, offset);
        self.asm.pointer(address)
    }

    /// Whether elements are best transposed within segments, for want of permutations across two registers.
    pub fn is_segmented(&self, piece: Ty) -> bool {
        !self.unit.target.has_mask_registers() && piece.bytes() == SEGMENT_BYTES
    }

    /// Whether the code for an address that fails its check should be as small as can be. Not if the address comes from
    /// a bit mask that changes as the program runs: the first rounds of a butterfly network all fail.
    pub fn is_failure_cold(&self, address: Value) -> bool {
        let (function, mut work, mut seen) = (self.facts.function, vec![address], FxHashSet::default());
        while let Some(value) = work.pop().filter(|_| !self.cold) {
            let Lanes::Linear(Linear { certain: false, rule, .. }) = self.shape(value).lanes else { continue };
            match *function.op(value) {
                Op::Binary(_, _, mask) if rule == Rule::Compare && function.signed_constant(mask).is_none() => {
                    return false;
                }
                ref op => work.extend(op.operands().into_iter().filter(|&operand| seen.insert(operand))),
            }
        }
        true
    }

    /// The distance between the adjacent elements of one lane.
    pub fn element_step(&self, reference: &Reference) -> u64 {
        reference.element.bytes() * if self.spread[reference.address] { self.layout.lanes.into() } else { 1 }
    }
}
