//! Moving elements between lanes, in ways that are known when the code is made.

use super::{Builder, Element, Instruction, Operand, Ty};

/// The part of a register within which shuffles are cheap.
pub const SEGMENT_BYTES: u64 = 16;

impl Builder<'_> {
    pub fn splat(&self, scalar: Operand, lanes: u32) -> Operand {
        let ty = scalar.ty.times(lanes);
        match scalar.as_constant() {
            Some(value) => ty.constant(value),
            None => self.permute(self.insert(ty.undefined(), scalar, 0), (0..lanes).map(|_| 0)),
        }
    }

    /// `base`, `base + stride`... in elements of this type.
    pub fn linear_vector(&self, base: Operand, stride: i64, element: Element, lanes: u32) -> Operand {
        let level = self.splat(self.resize_signed(base, element), lanes);
        self.add(level, level.ty.ramp(stride))
    }

    pub fn insert(&self, vector: Operand, element: Operand, lane: u32) -> Operand {
        assert_eq!(vector.ty.times(0), element.ty);
        self.value(vector.ty, Instruction::Insert { vector, element, lane: Ty::I32.constant(lane.into()) })
    }

    pub fn vector_of(&self, scalars: &[Operand]) -> Operand {
        let empty = scalars[0].ty.times(scalars.len() as u32).undefined();
        (0..).zip(scalars).fold(empty, |vector, (lane, &scalar)| self.insert(vector, scalar, lane))
    }

    pub fn extract(&self, vector: Operand, lane: Operand) -> Operand {
        // LLVM may hoist this to where the lane is poison, and would then read the stack without masking it.
        let lane = if lane.as_constant().is_some() { lane } else { self.freeze(lane) };
        self.value(vector.ty.times(0), Instruction::Extract { vector, lane })
    }

    pub fn first_lane(&self, vector: Operand) -> Operand {
        self.extract(vector, Ty::I32.constant(0))
    }

    /// Picks elements of `a` followed by `b`.
    pub fn shuffle(&self, a: Operand, b: Operand, picks: impl Iterator<Item = u32>) -> Operand {
        assert_eq!(a.ty, b.ty);
        let picks: Vec<_> = picks.collect();
        self.value(a.ty.times(picks.len() as u32), Instruction::Shuffle(a, b, picks))
    }

    pub fn permute(&self, a: Operand, picks: impl Iterator<Item = u32>) -> Operand {
        self.shuffle(a, a.ty.undefined(), picks)
    }

    /// Cuts a vector into parts of so many lanes.
    pub fn split(&self, vector: Operand, lanes: u32) -> Vec<Operand> {
        let firsts = (0..vector.ty.lanes).step_by(lanes as usize);
        firsts.map(|first| self.permute(vector, first..first + lanes)).collect()
    }

    pub fn halves(&self, vector: Operand) -> (Operand, Operand) {
        let half = vector.ty.lanes / 2;
        (self.permute(vector, 0..half), self.permute(vector, half..2 * half))
    }

    /// Joins vectors of one type; a count that is no power of two is padded to one.
    pub fn concatenate(&self, parts: &[Operand]) -> Operand {
        if let [only] = parts {
            return *only;
        }
        let join = |pair: &[Operand]| {
            let (first, lanes) = (pair[0], 2 * pair[0].ty.lanes);
            let second = pair.get(1).copied().unwrap_or(first.ty.undefined());
            match first.as_constant() {
                Some(value) if second == first => first.ty.times(lanes).constant(value),
                _ => self.shuffle(first, second, 0..lanes),
            }
        };
        self.concatenate(&Vec::from_iter(parts.chunks(2).map(join)))
    }

    /// Each lane `count` times in a row.
    pub fn repeat_lanes(&self, vector: Operand, count: u32) -> Operand {
        let lanes = vector.ty.lanes * count;
        match vector.as_constant() {
            _ if count == 1 => vector,
            Some(value) => vector.ty.times(lanes).constant(value),
            None => self.permute(vector, (0..lanes).map(|index| index / count)),
        }
    }

    /// Whether short vectors are best transposed within segments, for want of permutations across two registers.
    pub fn is_segmented(&self, short: Ty) -> bool {
        !self.target.has_mask_registers() && short.bytes() == SEGMENT_BYTES
    }

    /// From each element's lanes to the order of memory, which has each lane's elements together.
    pub fn interleave(&self, elements: &[Operand]) -> Operand {
        let (lanes, count) = (elements[0].ty.lanes, elements.len() as u32);
        if count == 1 {
            elements[0]
        } else if self.is_segmented(elements[0].ty.times(count)) {
            self.concatenate(&self.transpose_to_lanes(elements))
        } else {
            let picks = (0..lanes * count).map(|index| index % count * lanes + index / count);
            self.permute(self.concatenate(elements), picks)
        }
    }

    /// From a short vector for each lane to a vector of lanes for each element.
    pub fn transpose_to_elements(&self, shorts: &[Operand]) -> Vec<Operand> {
        let (lanes, count) = (shorts.len() as u32, shorts[0].ty.lanes);
        let side = count.next_power_of_two();
        if shorts[0].ty.times(side).bytes() != SEGMENT_BYTES || lanes < side {
            let wide = self.concatenate(shorts);
            return (0..count).map(|index| self.permute(wide, (0..lanes).map(|lane| lane * count + index))).collect();
        }
        let row = |first: usize| {
            let segments = shorts[first..].iter().step_by(side as usize).map(|&short| self.permute(short, 0..side));
            self.concatenate(&Vec::from_iter(segments))
        };
        let mut elements = self.transpose_segments((0..side as usize).map(row).collect());
        elements.truncate(count as usize);
        elements
    }

    /// The inverse of [`Self::transpose_to_elements`].
    pub fn transpose_to_lanes(&self, elements: &[Operand]) -> Vec<Operand> {
        let (lanes, count) = (elements[0].ty.lanes, elements.len() as u32);
        if elements[0].ty.times(count).bytes() != SEGMENT_BYTES || lanes < count {
            let wide = self.concatenate(elements);
            return (0..lanes).map(|lane| self.permute(wide, (0..count).map(|index| index * lanes + lane))).collect();
        }
        let rows = self.transpose_segments(elements.to_vec());
        let short = |lane: u32| {
            let segment = lane / count * count;
            self.permute(rows[(lane % count) as usize], segment..segment + count)
        };
        (0..lanes).map(short).collect()
    }

    /// Transposes the square that the same segment of all rows makes, by rounds of interleaving.
    fn transpose_segments(&self, mut rows: Vec<Operand>) -> Vec<Operand> {
        let (side, lanes) = (rows.len() as u32, rows[0].ty.lanes);
        for _ in 0..side.ilog2() {
            let interleaved = |index: u32| {
                let (a, b) = (rows[(index / 2) as usize], rows[((index + side) / 2) as usize]);
                let half = index % 2 * side / 2;
                let pick = |lane: u32| {
                    let (segment, within) = (lane / side * side, lane % side);
                    let source = if within % 2 == 0 { 0 } else { lanes };
                    source + segment + half + within / 2
                };
                self.shuffle(a, b, (0..lanes).map(pick))
            };
            rows = (0..side).map(interleaved).collect();
        }
        rows
    }
}
