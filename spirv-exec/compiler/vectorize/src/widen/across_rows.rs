//! Accesses that are scattered along a row but adjacent from one row to the next, as in a transposition. Each lane
//! then takes the elements of several rows at once.

use super::address::Reference;
use super::mask::Active;
use crate::asm::Val;
use crate::transpose::SEGMENT_BYTES;
use crate::widener::Widener;
use softwarp_ir::Value;

impl Widener<'_> {
    /// The rows that one lane covers at a time, and whether this tile allows it.
    pub fn rows_together(&mut self, access: Value, first: &Reference) -> Option<(u32, Val)> {
        if !self.facts.runs_across_rows(access) || self.spread[first.address] || self.is_compact() {
            return None;
        }
        let common = self.masks.clone().into_iter().reduce(|a, b| self.asm.and(a, b))?;
        Some((self.layout.rows.min((SEGMENT_BYTES / first.element.bytes()) as u32), self.all(common)))
    }

    fn row_groups(&self, first: &Reference, count: u32) -> Vec<Reference> {
        let active = Active { mask: first.active.mask.ty.constant(-1), any: Val::TRUE };
        (0..self.layout.rows).step_by(count as usize).map(|row| Reference { row, count, active, ..*first }).collect()
    }

    /// One vector for each row.
    pub fn load_across_rows(&mut self, first: &Reference, count: u32) -> Vec<Val> {
        self.row_groups(first, count).iter().flat_map(|reference| self.load_each_lane(reference)).collect()
    }

    pub fn store_across_rows(&mut self, first: &Reference, count: u32, value: Value) {
        for reference in self.row_groups(first, count) {
            let rows: Vec<_> = (reference.row..reference.row + count).map(|row| self.vector(value, row)).collect();
            self.store_each_lane(&reference, &rows);
        }
    }
}
