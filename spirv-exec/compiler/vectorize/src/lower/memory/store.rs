//! The methods of storing. Where lanes collide, the last one wins.

use super::{Row, butterfly, is_full};
use crate::lower::block::Site;
use crate::lower::pack::packed;
use crate::plan::{Dense, Grain, Method, Partial};
use crate::technique::Technique;
use crate::vector::{Instruction, LaneArray, Manner, Operand};
use softwarp_abi::launch::Launch;
use softwarp_ir::{Predicate, Value};
use std::mem::offset_of;

/// With its inputs, an output of this size no longer fits a last-level cache.
const STREAMED_BYTES: u64 = 32 << 20;

pub fn store(site: Site, value: Value, stored: &[Value]) {
    let (b, values, plan) = (site.b, site.values, site.values.plan);
    let access = &plan.accesses[&value];
    let row_by_row = || {
        for number in plan.rows_of(value) {
            let separate = Row::new(site, value, number).separate_accesses();
            for (index, row) in separate.enumerate() {
                let data = match access.grain {
                    Grain::Elements => Data::Elements(stored),
                    Grain::Interleaved(_) => Data::Elements(&stored[index..=index]),
                    Grain::Pack => Data::Ordered(packed(values, stored, number)),
                    Grain::Word => Data::Ordered(b.reinterpret(packed(values, stored, number), row.vector_ty())),
                };
                row.by_chain(&access.methods, &|method| {
                    Store { row, data }.by(method);
                    Vec::new()
                });
            }
        }
    };
    let Some(together) = access.rows_together else { return row_by_row() };
    values.frame.count(Technique::StoreAcrossRows);
    let across = || {
        for run in Row::runs_of_rows(site, value, together) {
            let rows = run.addresses.row..run.addresses.row + together;
            store_transposed(&run, &Vec::from_iter(rows.map(|row| values.vector(stored[0], row))));
        }
    };
    b.likely(is_full(site), across, row_by_row);
}

/// With all lanes active: a transposition, then each lane's elements in one store.
fn store_transposed(row: &Row, elements: &[Operand]) {
    let (b, pointers) = (row.b, row.addresses.by_lane());
    for (lane, short) in (0..).zip(b.transpose_to_lanes(elements)) {
        b.store(short, pointers.get(b, Operand::word(lane)), row.plan.align());
    }
}

#[derive(Clone, Copy)]
enum Data<'a> {
    /// A value for each element.
    Elements(&'a [Value]),
    /// One vector in the order of memory.
    Ordered(Operand),
}

#[derive(Clone, Copy)]
struct Store<'a> {
    row: Row<'a>,
    data: Data<'a>,
}

impl Store<'_> {
    fn by(self, method: &Method) {
        let row @ Row { b, values, .. } = self.row;
        let count = |technique| values.frame.count(technique);
        match method {
            Method::Scalar => {
                count(Technique::StoreScalar);
                b.when(row.addresses.active.any, || self.last_lane());
            }
            Method::Dense(dense) => {
                count(Technique::StoreDense);
                self.dense(dense);
            }
            Method::Butterfly(butterfly) => {
                count(Technique::StoreButterfly);
                butterfly::store(&row, butterfly, self.ordered());
            }
            Method::Unrolled => {
                count(Technique::StoreUnrolled);
                self.unrolled();
            }
            Method::Loop => {
                count(Technique::StoreInLoop);
                b.each_lane(row.mask(), self.lane_writer());
            }
            _ => unreachable!("that method only loads"),
        }
    }

    /// The data in the order of memory.
    fn ordered(self) -> Operand {
        match self.data {
            Data::Elements(stored) => self.row.b.interleave(&self.row.values.vectors(stored, self.row.addresses.row)),
            Data::Ordered(vector) => vector,
        }
    }

    fn element(self, pointer: Operand, index: u32, element: Operand) {
        let (pointer, manner, align) = self.row.element_access(pointer, index);
        self.row.b.store_as(manner, element, pointer, align);
    }

    fn last_lane(self) {
        let row @ Row { b, values, addresses, .. } = self.row;
        let Data::Elements(stored) = self.data else { unreachable!("a pack's address is not uniform") };
        let pointer = b.pointer(addresses.first(0));
        for (index, &value) in (0..).zip(stored) {
            let held = values.narrowest(value, addresses.row);
            let element = if held.ty.is_scalar() { held } else { b.extract(held, b.highest_bit(b.bits(row.mask()))) };
            self.element(pointer, index, element);
        }
    }

    fn dense(self, dense: &Dense) {
        let row @ Row { b, plan, .. } = self.row;
        let (mask, offset, frame) = (row.mask(), row.dense_offset(dense), row.values.frame);
        let reverse = |vector| b.permute(vector, (0..row.lanes()).rev());
        let wide = if dense.step < 0 { reverse(self.ordered()) } else { self.ordered() };
        let wide_truths = || b.truths(if dense.step < 0 { reverse(mask) } else { b.repeat_lanes(mask, row.count) });
        let whole = || self.whole(wide, row.addresses.first(offset), dense.streams);
        let masked = || {
            frame.count(Technique::StoreMasked);
            let (pointer, truths) = (b.pointer(row.addresses.first(offset)), wide_truths());
            let store = Instruction::MaskedStore { value: wide, pointer, align: plan.align(), truths };
            b.when(row.addresses.active.any, || b.effect(store));
        };
        match dense.partial {
            _ if mask.is_ones() => whole(),
            Partial::FallsBack => whole(),
            Partial::TestedThenMasked => b.likely(b.all(mask), whole, masked),
            Partial::Masked | Partial::MaskedWithPrefetch => masked(),
            Partial::Blends => {
                frame.count(Technique::StoreBlended);
                let pointer = row.addresses.safe_pointer(offset);
                let old = b.load(wide.ty, pointer, plan.align());
                // Volatile, or LLVM makes a masked store of this, which is slower and cannot be forwarded to a load.
                b.store_as(Manner::Volatile, b.select(wide_truths(), wide, old), pointer, plan.align());
            }
        }
    }

    fn whole(self, wide: Operand, start: Operand, may_stream: bool) {
        let (b, frame, pointer) = (self.row.b, self.row.values.frame, self.row.b.pointer(start));
        let cached = || b.store(wide, pointer, self.row.plan.align());
        if !may_stream {
            return cached();
        }
        frame.count(Technique::StoreStreaming);
        let [x, y, z] = [0, 1, 2].map(|dimension| frame.launch_field(offset_of!(Launch, global_size), dimension));
        let least_items = STREAMED_BYTES * u64::from(self.row.lanes()) / wide.ty.bytes();
        let is_large = b.compare_constant(Predicate::Uge, b.multiply(b.multiply(x, y), z), least_items as i64);
        let is_aligned = b.compare_constant(Predicate::Eq, b.and_constant(start, 63), 0);
        b.likely(b.and(is_large, is_aligned), || b.store_as(Manner::Streaming, wide, pointer, 64), cached);
    }

    fn unrolled(self) {
        let row = &self.row;
        match self.data {
            Data::Elements(stored) if row.count > 1 && !row.plan.is_watched() => {
                store_transposed(row, &row.values.vectors(stored, row.addresses.row));
            }
            _ => (0..row.lanes()).map(Operand::word).for_each(self.lane_writer()),
        }
    }

    /// Puts the addresses and the data on the stack, and gives what then stores one lane.
    fn lane_writer(self) -> impl Fn(Operand) {
        let Row { b, values, plan, addresses, count } = self.row;
        let pointers = addresses.by_lane();
        let is_one_short_vector = count > 1 && count.is_power_of_two() && !plan.is_watched();
        let arrays: Vec<_> = match self.data {
            Data::Elements(stored) if !is_one_short_vector => {
                stored.iter().map(|&value| LaneArray::spill(b, values.narrowest(value, addresses.row))).collect()
            }
            _ => vec![LaneArray::spill(b, self.ordered())],
        };
        move |lane| {
            let pointer = pointers.get(b, lane);
            if is_one_short_vector {
                return b.store(arrays[0].get_several(b, lane, count), pointer, plan.align());
            }
            (0..).zip(&arrays).for_each(|(index, array)| self.element(pointer, index, array.get(b, lane)));
        }
    }
}
