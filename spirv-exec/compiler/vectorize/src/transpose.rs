//! Turns one short vector for each lane into one vector of lanes for each element, and back.

use crate::asm::{Asm, Val};

/// The part of a register within which shuffles are cheap.
pub const SEGMENT_BYTES: u64 = 16;

impl Asm {
    /// From each lane's elements to each element's lanes.
    pub fn transpose_pieces(&mut self, pieces: &[Val]) -> Vec<Val> {
        let (lanes, count) = (pieces.len() as u32, pieces[0].ty.lanes);
        let side = count.next_power_of_two();
        if pieces[0].ty.times(side).bytes() != SEGMENT_BYTES || lanes < side {
            let wide = self.concatenate(pieces);
            return (0..count).map(|index| self.permute(wide, (0..lanes).map(|lane| lane * count + index))).collect();
        }
        let row = |first: usize| {
            let segments: Vec<_> =
                pieces[first..].iter().step_by(side as usize).map(|&piece| self.permute(piece, 0..side)).collect();
            self.concatenate(&segments)
        };
        let rows = (0..side as usize).map(row).collect();
        let mut elements = self.transpose_segments(rows);
        elements.truncate(count as usize);
        elements
    }

    /// The inverse of [`Self::transpose_pieces`].
    pub fn transpose_elements(&mut self, elements: &[Val]) -> Vec<Val> {
        let (lanes, count) = (elements[0].ty.lanes, elements.len() as u32);
        if elements[0].ty.times(count).bytes() != SEGMENT_BYTES || lanes < count {
            let wide = self.concatenate(elements);
            return (0..lanes).map(|lane| self.permute(wide, (0..count).map(|index| index * lanes + lane))).collect();
        }
        let rows = self.transpose_segments(elements.to_vec());
        let piece = |lane: u32| {
            self.permute(rows[(lane % count) as usize], (0..count).map(|index| lane / count * count + index))
        };
        (0..lanes).map(piece).collect()
    }

    /// Transposes the square that the same segment of all rows makes, by rounds of interleaving.
    fn transpose_segments(&mut self, mut rows: Vec<Val>) -> Vec<Val> {
        let (side, lanes) = (rows.len() as u32, rows[0].ty.lanes);
        for _ in 0..side.ilog2() {
            let interleaved = |index: u32| {
                let (a, b) = (rows[(index / 2) as usize], rows[((index + side) / 2) as usize]);
                let pick = |lane: u32| lane / side * side + index % 2 * side / 2 + lane % side / 2 + lane % 2 * lanes;
                self.shuffle(a, b, (0..lanes).map(pick))
            };
            rows = (0..side).map(interleaved).collect();
        }
        rows
    }
}
