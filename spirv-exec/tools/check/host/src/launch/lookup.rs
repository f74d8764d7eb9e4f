//! Finds the object behind a pointer that was loaded from memory or made from an integer.

use super::binding::{Binding, ObjectKind};
use super::thread::CheckerThread;
use softwarp_check_pass::{Field, Record};
use std::collections::BTreeMap;
use std::ops::Range;

/// What one thread has found so far.
#[derive(Default)]
pub struct LookupCache {
    last: Answer,
    /// By the end of their addresses.
    by_end: BTreeMap<u64, Entry>,
}

#[derive(Default)]
struct Answer {
    addresses: Range<u64>,
    /// The address of their record.
    record: u64,
}

struct Entry {
    addresses: Range<u64>,
    /// Boxed, since the kernel keeps its address.
    record: Box<Record>,
}

impl Entry {
    fn answer(&self) -> Answer {
        Answer { addresses: self.addresses.clone(), record: self.record.as_ptr().expose_provenance() as u64 }
    }
}

impl LookupCache {
    /// The last entry that ends by this address, and the first that ends after it.
    fn neighbours(&self, address: u64) -> [Option<&Entry>; 2] {
        let (before, after) = (self.by_end.range(..=address).next_back(), self.by_end.range(address + 1..).next());
        [before, after].map(|found| found.map(|(_, entry)| entry))
    }
}

impl CheckerThread<'_> {
    /// Gives the address of the record.
    #[inline]
    pub fn look_up(&mut self, address: u64) -> u64 {
        if !self.found.last.addresses.contains(&address) {
            self.found.last = self.search(address.min(u64::MAX - 1));
        }
        self.found.last.record
    }

    fn search(&mut self, address: u64) -> Answer {
        let [before, after] = self.found.neighbours(address);
        if let Some(known) = after.filter(|entry| entry.addresses.contains(&address)) {
            return known.answer();
        }
        // Within an arena, the end of one variable is the start of the next.
        let arenas = [(ObjectKind::Local, &self.local), (ObjectKind::Private, &self.private)];
        let with_end = |arena: &Range<u64>| arena.start..arena.end + 1;
        let (binding, mut addresses) = match arenas.iter().find(|(_, arena)| with_end(arena).contains(&address)) {
            Some(&(kind, arena)) => (Binding::new(kind, arena.clone()), with_end(arena)),
            None => self.run.bind_address(address),
        };
        // The table may have changed since the neighbours were found.
        let neighbours = [before, after].into_iter().flatten().map(|entry| entry.addresses.clone());
        for taken in neighbours.chain(arenas.map(|(_, arena)| with_end(arena))) {
            if taken.end <= address {
                addresses.start = addresses.start.max(taken.end);
            } else if taken.start > address {
                addresses.end = addresses.end.min(taken.start);
            }
        }
        let binding = self.run.with_watch(binding, &self.run.bindings);
        let mut record = binding.record(self.bindings.len(), 1);
        record[Field::Offset as usize] = binding.bytes.start.wrapping_neg();
        self.bindings.push(binding);
        let entry = Entry { addresses, record: Box::new(record) };
        let answer = entry.answer();
        self.found.by_end.insert(entry.addresses.end, entry);
        answer
    }
}
