//! Takes note of accesses to shared memory, just before the kernel makes them.

use super::Purpose;
use super::binding::ObjectKind;
use super::thread::{CheckerThread, Operands, lanes_of};
use crate::memory::{PAGE, raw};
use crate::races::{Element, SharedSpace, SiteKey};
use softwarp_check_pass::{ObjectId, Touch, Use};
use softwarp_runtime::MemoryKind;
use std::ops::Range;

const OFFSET: usize = 0;
const ITEM: usize = 1;
const OBJECT: usize = 2;

impl CheckerThread<'_> {
    pub fn record(&mut self, site: usize, touch: Touch, object: Option<ObjectId>, operands: &mut Operands) {
        let mut rest = operands.active;
        while let Some(first) = lanes_of(rest).next() {
            let id = object.unwrap_or_else(|| operands.get(OBJECT, first) as usize);
            let is_same = |lane: &usize| operands.get(OBJECT, *lane) as usize == id;
            let lanes = match object {
                Some(_) => rest,
                None => lanes_of(rest).filter(is_same).fold(0, |lanes, lane| lanes | 1 << lane),
            };
            rest &= !lanes;
            let inside = self.gather(site, touch, id, lanes, operands, OBJECT + usize::from(object.is_none()));
            match self.bindings[id].kind {
                ObjectKind::Local => self.record_local(touch, id, object.is_none()),
                _ => self.record_global(site, touch, id, inside, operands),
            }
            if !self.race_detector.conflicts.is_empty() {
                self.report_conflicts(id);
            }
        }
    }

    /// Lists the elements of the lanes that stay inside the object, gives those lanes, and clears the answers.
    #[inline]
    fn gather(
        &mut self,
        site: usize,
        touch: Touch,
        id: ObjectId,
        lanes: u64,
        operands: &mut Operands,
        values: usize,
    ) -> u64 {
        let (binding, format, stamp) = (&self.bindings[id], self.run.format, self.race_detector.clock.stamp(site));
        let (start, offsets) = (binding.bytes.start, binding.limit().saturating_sub(touch.bytes() - 1));
        let mut inside = lanes;
        self.elements.clear();
        // Usually the lanes are neighbours, have one element each and are all inside.
        let span = lanes.trailing_zeros() as usize..(u64::BITS - lanes.leading_zeros()) as usize;
        let row = |operand| &operands.row(operand)[span.clone()];
        if touch.count == 1
            && span.len() == lanes.count_ones() as usize
            && row(OFFSET).iter().fold(true, |all, &offset| all & (offset < offsets))
        {
            let values = row(if touch.kind == Use::Write { values } else { OFFSET });
            self.elements.extend(row(OFFSET).iter().zip(row(ITEM)).zip(values).map(|((&offset, &item), &value)| {
                Element { address: start + offset, stamp: format.with_item(stamp, item), value }
            }));
            operands.clear_answers(span);
            return lanes;
        }
        for lane in lanes_of(lanes) {
            let (offset, stamp) = (operands.get(OFFSET, lane), format.with_item(stamp, operands.get(ITEM, lane)));
            operands.answer(lane, 0);
            if offset >= offsets {
                inside &= !(1 << lane);
                continue;
            }
            for index in 0..touch.count as usize {
                let value = if touch.kind == Use::Write { operands.get(values + index, lane) } else { 0 };
                let address = start + offset + index as u64 * u64::from(touch.element_bytes);
                self.elements.push(Element { address, stamp, value });
            }
        }
        inside
    }

    #[inline]
    fn record_local(&mut self, touch: Touch, id: ObjectId, is_loose: bool) {
        let (bytes, first_page) = (touch.element_bytes.into(), self.local.start / PAGE);
        // The kernel keeps the shadow only where it knows that the memory is local.
        if is_loose && touch.kind.writes() && self.run.target.subject.table.shadows_local {
            for element in &self.elements {
                // SAFETY: the element is in the arena, after which the run asked for room for its shadow.
                unsafe { raw::store(element.address + self.run.to_local_shadow(), bytes, 0) };
            }
        }
        for elements in self.elements.chunk_by(is_same_page).filter(|_| self.bindings[id].raced.has(touch.kind)) {
            let page = (elements[0].address / PAGE - first_page) as usize;
            if page >= self.local_pages.len() {
                self.local_pages.resize_with(page + 1, Default::default);
            }
            // SAFETY: the kernel makes the accesses that are inside their object.
            unsafe {
                self.race_detector.check(&mut self.local_pages[page], elements, bytes, touch.kind, SharedSpace::Local)
            };
        }
    }

    fn record_global(&mut self, site: usize, touch: Touch, id: ObjectId, lanes: u64, operands: &mut Operands) {
        let (run, binding, bytes) = (self.run, &self.bindings[id], u64::from(touch.element_bytes));
        let runs = || runs(&self.elements, bytes).filter(|_| binding.is_global());
        if let Some(allocation) = &binding.unset {
            let is_asked = touch.kind.reads() && binding.kind != ObjectKind::Allocated(MemoryKind::Image);
            if is_asked && !runs().all(|(addresses, _)| allocation.is_all_set(addresses)) {
                for (lane, elements) in lanes_of(lanes).zip(self.elements.chunks(touch.count as usize)) {
                    let unset =
                        elements.iter().map(|element| !allocation.is_any_set(element.address..element.address + bytes));
                    operands.answer(lane, unset.rev().fold(0, |bits, is_unset| bits << 1 | u64::from(is_unset)));
                }
            }
            runs().filter(|_| touch.kind.writes()).for_each(|(addresses, _)| allocation.mark_set(addresses));
        }
        if run.purpose == Purpose::Rehearse && touch.kind.writes() {
            let mut undo = run.undo.lock();
            // SAFETY: the kernel is about to write these bytes.
            runs().for_each(|(addresses, _)| unsafe { undo.save(addresses) });
        }
        for (addresses, elements) in runs().filter(|_| run.leaves_footprint()) {
            // SAFETY: as above.
            let is_new = |element: &Element| unsafe { raw::load(element.address, bytes) } != element.value;
            let changes = touch.kind != Use::Write || elements.iter().any(is_new);
            let item = || run.target.geometry.item(self.group.index, run.format.item(elements[0].stamp));
            self.footprint.add(SiteKey { site: run.target.subject.first_on_line[site], changes }, addresses, item);
        }
        for elements in self.elements.chunk_by(is_same_page).filter(|_| binding.raced.has(touch.kind)) {
            let page =
                self.global_pages.entry(elements[0].address / PAGE).or_insert_with_key(|&page| run.history.page(page));
            // SAFETY: the kernel makes the accesses that are inside their object.
            unsafe { self.race_detector.check(&mut page.lock(), elements, bytes, touch.kind, SharedSpace::Global) };
        }
    }
}

fn is_same_page(a: &Element, b: &Element) -> bool {
    a.address / PAGE == b.address / PAGE
}

/// Joins elements that follow or repeat one another.
fn runs(elements: &[Element], bytes: u64) -> impl Iterator<Item = (Range<u64>, &[Element])> {
    let joined = elements.chunk_by(move |a, b| b.address.wrapping_sub(a.address) <= bytes);
    joined.map(move |run| (run[0].address..run[run.len() - 1].address + bytes, run))
}
