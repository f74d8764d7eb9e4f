//! Finds the object behind a pointer that was loaded from memory or made from an integer.

use super::binding::{Binding, ObjectKind};
use super::thread::Thread;
use softwarp_check_pass::{Field, Record};
use std::collections::BTreeMap;
use std::ops::Range;

/// What one thread has found so far.
#[derive(Default)]
pub struct Found {
    last: (Range<u64>, u64),
    /// By the end of the addresses: their start, and their record, which must not move.
    by_end: BTreeMap<u64, (u64, Box<Record>)>,
}

impl Thread<'_> {
    /// Gives the address of the record.
    #[inline]
    pub fn look_up(&mut self, address: u64) -> u64 {
        if !self.found.last.0.contains(&address) {
            self.found.last = self.search(address.min(u64::MAX - 1));
        }
        self.found.last.1
    }

    fn search(&mut self, address: u64) -> (Range<u64>, u64) {
        if let Some((&end, (start, record))) = self.found.by_end.range(address + 1..).next()
            && *start <= address
        {
            return (*start..end, record.as_ptr().expose_provenance() as u64);
        }
        // Within an arena, the end of one variable is the start of the next.
        let arenas = [(ObjectKind::Local, self.local.clone()), (ObjectKind::Private, self.private.clone())];
        let (binding, mut around) = match arenas.iter().find(|(_, arena)| (arena.start..=arena.end).contains(&address))
        {
            Some((nature, arena)) => (Binding::new(*nature, arena.clone()), arena.start..arena.end + 1),
            None => self.run.bind_address(address),
        };
        // The table may have changed since the neighbours were found.
        let neighbours = self
            .found
            .by_end
            .range(..=address)
            .next_back()
            .into_iter()
            .chain(self.found.by_end.range(address + 1..).next());
        for taken in
            neighbours.map(|(&end, (start, _))| *start..end).chain(arenas.map(|(_, arena)| arena.start..arena.end + 1))
        {
            if taken.end <= address {
                around.start = around.start.max(taken.end);
            } else if taken.start > address {
                around.end = around.end.min(taken.start);
            }
        }
        let binding = self.run.with_watch(binding, &self.run.bindings);
        let mut record = binding.record(self.bindings.len(), 1);
        record[Field::Offset as usize] = binding.bytes.start.wrapping_neg();
        self.bindings.push(binding);
        self.found.by_end.insert(around.end, (around.start, Box::new(record)));
        self.search(address)
    }
}
