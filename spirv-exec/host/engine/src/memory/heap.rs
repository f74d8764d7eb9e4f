//! The pages behind device memory. They are mapped apart from the application's heap.
//!
//! A large block is a mapping of its own. Small ones are *slots* of shared mappings, since a process may have only
//! some 65,000 mappings. Released blocks are kept for reuse up to a limit, and the rest go back to the system.

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};
use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// The slots of size class 0 have this many bytes, and each class doubles that.
const SMALLEST_SLOT: usize = 32 << 10;
const CLASSES: usize = 8;
pub const LARGEST_SLOT: usize = SMALLEST_SLOT << (CLASSES - 1);
/// About the size of a mapping that is cut into slots.
const SLAB_BYTES: usize = 16 << 20;
/// What is kept for reuse, since a new page costs a fault.
const SPARE_SLOT_BYTES: usize = 64 << 20;
const SPARE_MAPPING_BYTES: usize = 160 << 20;

/// Whole pages that belong to one allocation.
#[derive(Debug)]
pub struct Block {
    pub address: usize,
    /// Whether every byte is known to be zero.
    pub is_zeroed: bool,
    backing: Option<Backing>,
}

#[derive(Debug)]
enum Backing {
    Slot { class: usize },
    Mapping(MmapRaw),
}

struct Heap {
    classes: [SizeClass; CLASSES],
    /// The oldest first.
    spare_mappings: VecDeque<MmapRaw>,
}

struct SizeClass {
    /// By address.
    slabs: BTreeMap<usize, Slab>,
    /// The addresses of the slabs that have a vacant slot.
    open_slabs: Vec<usize>,
    /// Released slots that still have their pages and contents, the oldest first.
    spare: VecDeque<usize>,
}

/// A mapping that is cut into slots of one class.
struct Slab {
    mapping: MmapRaw,
    /// The addresses of the slots that hold zeros and take no memory.
    vacant: Vec<usize>,
}

/// The standard library's lock, which unlike `parking_lot`'s can be released in the child of a fork.
static HEAP: Mutex<Heap> =
    Mutex::new(Heap { classes: [const { SizeClass::new() }; CLASSES], spare_mappings: VecDeque::new() });

fn heap() -> MutexGuard<'static, Heap> {
    static FORK_HANDLERS: Once = Once::new();
    FORK_HANDLERS.call_once(hold_lock_across_forks);
    HEAP.lock().unwrap_or_else(PoisonError::into_inner)
}

/// As the C library does for `malloc`, so that a child finds the heap whole whatever other threads were doing.
fn hold_lock_across_forks() {
    thread_local! {
        static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, Heap>>>> = const { Cell::new(None) };
    }
    extern "C" fn lock() {
        HELD.set(Some(ManuallyDrop::new(HEAP.lock().unwrap_or_else(PoisonError::into_inner))));
    }
    extern "C" fn unlock() {
        drop(HELD.take().map(ManuallyDrop::into_inner));
    }
    // SAFETY: the C library forgets the handlers if this library is unloaded.
    unsafe { libc::pthread_atfork(Some(lock), Some(unlock), Some(unlock)) };
}

impl Block {
    /// At least `bytes`, which may not exceed [`LARGEST_SLOT`].
    pub fn slot(bytes: usize) -> Option<Self> {
        let class = bytes.div_ceil(SMALLEST_SLOT).next_power_of_two().ilog2() as usize;
        let slots = &mut heap().classes[class];
        let spare = slots.spare.pop_back();
        let address = spare.or_else(|| slots.take_vacant(slot_bytes(class)))?;
        Some(Self { address, is_zeroed: spare.is_none(), backing: Some(Backing::Slot { class }) })
    }

    pub fn mapping(bytes: usize) -> Option<Self> {
        let spare = heap().take_spare_mapping(bytes);
        let is_zeroed = spare.is_none();
        let mapping = spare.or_else(|| map(bytes))?;
        Some(Self { address: address_of(&mapping), is_zeroed, backing: Some(Backing::Mapping(mapping)) })
    }

    /// A system without huge pages refuses, at no harm.
    pub fn ask_for_huge_pages(&self, offset: usize, bytes: usize) {
        if let Some(Backing::Mapping(mapping)) = &self.backing {
            let _ = mapping.advise_range(Advice::HugePage, offset, bytes);
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        match self.backing.take() {
            Some(Backing::Slot { class }) => heap().release_slot(class, self.address),
            Some(Backing::Mapping(mapping)) if mapping.len() <= SPARE_MAPPING_BYTES => {
                let surplus = heap().release_mapping(mapping);
                // Unmapping is slow, so it comes after the lock is released.
                drop(surplus);
            }
            _ => {}
        }
    }
}

impl Heap {
    fn release_slot(&mut self, class: usize, address: usize) {
        self.classes[class].spare.push_back(address);
        loop {
            let spare_bytes = |class: &usize| self.classes[*class].spare.len() * (SMALLEST_SLOT << class);
            if (0..CLASSES).map(|class| spare_bytes(&class)).sum::<usize>() <= SPARE_SLOT_BYTES {
                return;
            }
            let fullest = (0..CLASSES).max_by_key(spare_bytes).expect("there are classes");
            self.classes[fullest].vacate_oldest_spare(slot_bytes(fullest));
        }
    }

    fn take_spare_mapping(&mut self, bytes: usize) -> Option<MmapRaw> {
        let newest = self.spare_mappings.iter().rposition(|mapping| mapping.len() == bytes)?;
        self.spare_mappings.remove(newest)
    }

    /// Gives the mappings that are no longer kept.
    fn release_mapping(&mut self, mapping: MmapRaw) -> Vec<MmapRaw> {
        self.spare_mappings.push_back(mapping);
        let mut surplus = Vec::new();
        while self.spare_mappings.iter().map(MmapRaw::len).sum::<usize>() > SPARE_MAPPING_BYTES {
            surplus.extend(self.spare_mappings.pop_front());
        }
        surplus
    }
}

impl SizeClass {
    const fn new() -> Self {
        Self { slabs: BTreeMap::new(), open_slabs: Vec::new(), spare: VecDeque::new() }
    }

    fn take_vacant(&mut self, slot_bytes: usize) -> Option<usize> {
        if self.open_slabs.is_empty() {
            let slab = Slab::new(slot_bytes)?;
            let start = address_of(&slab.mapping);
            self.slabs.insert(start, slab);
            self.open_slabs.push(start);
        }
        let slab = self.slabs.get_mut(self.open_slabs.last()?)?;
        let address = slab.vacant.pop();
        if slab.vacant.is_empty() {
            self.open_slabs.pop();
        }
        address
    }

    /// Gives the slot's pages back to the system, and its slab too if no other slot is in use.
    fn vacate_oldest_spare(&mut self, slot_bytes: usize) {
        let Some(address) = self.spare.pop_front() else { return };
        let (&start, slab) = self.slabs.range_mut(..=address).next_back().expect("a slot lies in a slab");
        slab.vacant.push(address);
        if slab.vacant.len() == Slab::slot_count(slot_bytes) {
            self.slabs.remove(&start);
            self.open_slabs.retain(|&open| open != start);
            return;
        }
        if slab.vacant.len() == 1 {
            self.open_slabs.push(start);
        }
        // SAFETY: the slot lies in the mapping, and its owner has released it.
        unsafe { discard(&slab.mapping, address - start, slot_bytes) };
    }
}

impl Slab {
    fn new(slot_bytes: usize) -> Option<Self> {
        // What lies before a slot is the slack of another, so the first gets a margin.
        let margin = SMALLEST_SLOT.next_multiple_of(page_bytes());
        let count = Self::slot_count(slot_bytes);
        let mapping = map(margin + count * slot_bytes)?;
        // Huge pages would make the slack take memory. A system without them refuses, at no harm.
        let _ = mapping.advise(Advice::NoHugePage);
        let first = address_of(&mapping) + margin;
        let vacant = (0..count).rev().map(|index| first + index * slot_bytes).collect();
        Some(Self { mapping, vacant })
    }

    fn slot_count(slot_bytes: usize) -> usize {
        SLAB_BYTES.div_ceil(slot_bytes)
    }
}

/// With a page more, so that neighbouring slots fall in different sets of the TLB.
fn slot_bytes(class: usize) -> usize {
    (SMALLEST_SLOT << class).next_multiple_of(page_bytes()) + page_bytes()
}

fn page_bytes() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

fn map(bytes: usize) -> Option<MmapRaw> {
    MmapOptions::new().len(bytes).map_anon().ok().map(MmapRaw::from)
}

fn address_of(mapping: &MmapRaw) -> usize {
    mapping.as_mut_ptr().expose_provenance()
}

/// Turns whole pages into zeros that take no memory.
///
/// # Safety
/// They must lie in the mapping, and not be in use.
unsafe fn discard(mapping: &MmapRaw, offset: usize, bytes: usize) {
    // SAFETY: as the caller says.
    unsafe {
        // The system refuses if the application has locked its memory.
        if mapping.unchecked_advise_range(UncheckedAdvice::DontNeed, offset, bytes).is_err() {
            mapping.as_mut_ptr().add(offset).write_bytes(0, bytes);
        }
    }
}
