//! Loads: one scalar, one wide vector and shuffles, a gather, or lane by lane.

use super::address::{Reference, Scattered, is_dense};
use super::atomic::ordering;
use super::mask::Active;
use crate::asm::{Ty, Val, ins, put};
use crate::widener::Widener;
use softwarp_abi::variant::RemarkKind;
use softwarp_ir::analysis::Lanes;
use softwarp_ir::{Access, Order, Type, Value};

/// The least distance at which data is asked for.
const PREFETCH_BYTES: u64 = 192;

impl Widener<'_> {
    pub fn load(&mut self, value: Value, address: Value, count: u32, access: Access) {
        let rows = self.rows_of(value);
        let reference = |this: &mut Self, row| {
            let active = this.active(this.shape(value).rows, row);
            Reference { address, row, bytes: 0, element: this.scalar_ty(value), count, access, active }
        };
        if self.facts.packs.is_packed_access(value) {
            for row in rows {
                let reference = reference(self, row);
                let pack = self.load_pack(&reference);
                self.parts.insert((value, row), vec![pack]);
            }
            return;
        }
        let row_by_row = |this: &mut Self| {
            let load = |row| {
                let reference = reference(this, row);
                match this.element_step(&reference) {
                    step if step == reference.element.bytes() => this.load_row(&reference),
                    step => (0..count).flat_map(|index| this.load_row(&reference.element(index, step))).collect(),
                }
            };
            rows.clone().flat_map(load).collect()
        };
        let first = reference(self, 0);
        let elements: Vec<_> = match self.rows_together(value, &first) {
            Some((together, fits)) => self.mostly(fits, |this| this.load_across_rows(&first, together), row_by_row),
            None => row_by_row(self),
        };
        for (row, elements) in rows.zip(elements.chunks(count as usize)) {
            if count == 1 {
                self.define_row(value, row, elements[0]);
            }
            self.parts.insert((value, row), elements.to_vec());
        }
    }

    pub fn load_row(&mut self, reference: &Reference) -> Vec<Val> {
        let size = reference.element.element.bytes();
        let general = |this: &mut Self| this.load_scattered(reference);
        if let Some(butterfly) = self.butterfly(reference) {
            return self.mostly(butterfly.holds, |this| this.load_butterfly(reference, &butterfly), general);
        }
        let linear = match self.shape(reference.address).lanes {
            Lanes::Uniform => return self.load_scalars(reference),
            Lanes::Linear(linear) if !reference.is_watched() => linear,
            _ if let Some(table) = self.byte_table(reference) => {
                return self.mostly(
                    table.is_readable,
                    |this| this.load_from_byte_table(&table, reference.row),
                    general,
                );
            }
            _ => return general(self),
        };
        if linear.stride == 0 {
            let check = self.check(reference.address, reference.row);
            let broadcast =
                |this: &mut Self| this.load_scalars(reference).into_iter().map(|s| this.broadcast(s)).collect();
            return self.mostly(check, broadcast, general);
        }
        if !is_dense(linear.stride, size, reference.count) {
            return general(self);
        }
        let step = linear.stride / i64::from(size);
        let mut fits = self.check(reference.address, reference.row);
        let can_mask = step == 1 && reference.count == 1 && size >= self.unit.target.masked_bytes;
        if !can_mask && !reference.is_own() {
            let all = self.all(reference.active.mask);
            fits = self.asm.and(fits, all);
        }
        let is_cold = self.is_failure_cold(reference.address);
        let otherwise = |this: &mut Self| {
            this.cold = is_cold;
            general(this)
        };
        self.mostly(fits, |this| this.load_dense(reference, step, can_mask), otherwise)
    }

    fn load_scalars(&mut self, reference: &Reference) -> Vec<Val> {
        let pointer = self.safe_pointer(reference, 0);
        (0..reference.count).map(|index| self.load_element(reference, pointer, index)).collect()
    }

    fn load_element(&mut self, reference: &Reference, pointer: Val, index: u32) -> Val {
        let (ty, align) = (reference.element, reference.align());
        let pointer = self.asm.pointer_plus(pointer, u64::from(index) * ty.bytes());
        match reference.access.order {
            _ if !reference.is_watched() => self.asm.load(ty, pointer, align),
            Some(order) => {
                let order = ordering(if order == Order::Release { Order::Relaxed } else { order }, "acquire");
                ins!(self.asm, ty, "load atomic volatile {ty}, {pointer} {order}, align {}", ty.bytes())
            }
            None => ins!(self.asm, ty, "load volatile {ty}, {pointer}, align {align}"),
        }
    }

    /// Lanes are `step` elements apart.
    fn load_dense(&mut self, reference: &Reference, step: i64, can_mask: bool) -> Vec<Val> {
        let (lanes, count, align) = (self.layout.lanes, reference.count, reference.align());
        let ty = reference.element.times((lanes - 1) * step.unsigned_abs() as u32 + count);
        let lowest = step.min(0) * i64::from(lanes - 1);
        let bytes = lowest * reference.element.bytes() as i64;
        let wide = if reference.is_own() {
            let pointer = self.safe_pointer(reference, bytes);
            self.asm.load(ty.times(ty.lanes.next_multiple_of(lanes)), pointer, align)
        } else {
            let first = self.first_address(reference);
            let start = self.asm.add_constant(first, bytes);
            let pointer = self.asm.pointer(start);
            if can_mask && !reference.active.mask.is_ones() {
                self.load_masked(reference, pointer)
            } else {
                self.asm.load(ty, pointer, align)
            }
        };
        if step == 1 && count == 1 {
            return vec![wide];
        }
        if step == i64::from(count) && self.is_segmented(reference.element.times(count)) {
            let pieces: Vec<_> =
                (0..lanes).map(|lane| self.asm.permute(wide, lane * count..(lane + 1) * count)).collect();
            return self.asm.transpose_pieces(&pieces);
        }
        let picks = |index: u32| (0..lanes).map(move |lane| (i64::from(lane) * step - lowest) as u32 + index);
        (0..count).map(|index| self.asm.permute(wide, picks(index))).collect()
    }

    /// Masked loads do not train the prefetcher of some processors, which halves the speed of a stream. Where the mask
    /// lasts for a whole loop, a branch avoids them; elsewhere the data of a later tile is asked for outright.
    fn load_masked(&mut self, reference: &Reference, pointer: Val) -> Val {
        let (ty, mask, align) = (reference.element.times(self.layout.lanes), reference.active.mask, reference.align());
        let masked = |this: &mut Self| {
            let (truths, zeros) = (this.truths(mask), ty.constant(0));
            vec![ins!(this.asm, ty, "call {ty} @llvm.masked.load(ptr align {align} {pointer:#}, {truths}, {zeros})")]
        };
        if self.in_uniform_loop {
            let all = self.all(mask);
            return self.mostly(all, |this| vec![this.asm.load(ty, pointer, align)], masked)[0];
        }
        for line in (0..ty.bytes()).step_by(64) {
            let later = self.asm.pointer_plus(pointer, (2 * ty.bytes()).max(PREFETCH_BYTES) + line);
            put!(self.asm, "call void @llvm.prefetch({later}, i32 0, i32 3, i32 1)");
        }
        masked(self)[0]
    }

    fn load_scattered(&mut self, reference: &Reference) -> Vec<Val> {
        let (ty, mask) = (reference.element.times(self.layout.lanes), reference.active.mask);
        self.remark(if reference.is_watched() { RemarkKind::Scalar } else { RemarkKind::Gather });
        let is_narrow = ty.element.bytes() < 4;
        let can_gather =
            self.unit.target.gathers && ty.lanes >= 4 && (!is_narrow || reference.align() == ty.element.bytes());
        let is_strided = matches!(self.shape(reference.address).lanes, Lanes::Linear(linear) if linear.certain);
        if reference.is_watched() || (self.is_compact() && !(can_gather && reference.count == 1)) {
            self.load_in_a_loop(reference)
        } else if can_gather && reference.count == 1 && (self.is_compact() || !(is_strided || is_narrow)) {
            if is_narrow {
                return vec![self.gather_narrow(reference)];
            }
            let scattered = self.scattered(reference);
            vec![self.gather(scattered, ty.element, reference.align(), mask)]
        } else if is_strided || is_narrow {
            let (all, active) = (self.all(mask), Active { mask: mask.ty.constant(-1), any: Val::TRUE });
            let whole = Reference { active, ..*reference };
            self.mostly(all, |this| this.load_each_lane(&whole), |this| this.load_scattered(reference))
        } else {
            self.load_each_lane(reference)
        }
    }

    pub fn gather(&mut self, from: Scattered, element: Type, align: u32, mask: Val) -> Val {
        let (pointers, truths, ty) = (self.pointers(from), self.truths(mask), mask.ty.of(element));
        let (list, zeros) = (pointers.ty, ty.constant(0));
        ins!(self.asm, ty, "call {ty} @llvm.masked.gather({list} align {align} {pointers:#}, {truths}, {zeros})")
    }

    /// Each lane's elements in one load, then a transposition. With a known stride, all lanes must be active.
    pub fn load_each_lane(&mut self, reference: &Reference) -> Vec<Val> {
        if reference.count > 1 {
            let pieces = self.load_lanes(reference, reference.element.times(reference.count));
            return self.asm.transpose_pieces(&pieces);
        }
        let (elements, empty) =
            (self.load_lanes(reference, reference.element), reference.element.times(self.layout.lanes));
        let insert = |vector, (lane, element)| self.asm.insert(vector, element, Ty::I64.constant(lane));
        vec![(0..).zip(elements).fold(empty.undefined(), insert)]
    }

    /// One load of this type for each lane.
    pub fn load_lanes(&mut self, reference: &Reference, ty: Ty) -> Vec<Val> {
        let addresses = self.readable_addresses(reference);
        self.unrolled_lanes += self.layout.lanes;
        let load = |lane: u32| {
            let pointer = self.lane_pointer(addresses, Ty::I64.constant(lane.into()));
            self.asm.load(ty, pointer, reference.align())
        };
        (0..reference.active.mask.ty.lanes).map(load).collect()
    }

    fn load_in_a_loop(&mut self, reference: &Reference) -> Vec<Val> {
        let addresses = self.addresses(reference);
        let ty = reference.element.times(self.layout.lanes);
        let arrays: Vec<_> = (0..reference.count).map(|_| self.lane_array(ty)).collect();
        self.each_lane(reference.active.mask, |this, lane| {
            let pointer = this.lane_pointer(addresses, lane);
            for (index, &array) in (0..).zip(&arrays) {
                let element = this.load_element(reference, pointer, index);
                this.put(array, lane, element);
            }
        });
        arrays.into_iter().map(|array| self.reload(array)).collect()
    }
}
