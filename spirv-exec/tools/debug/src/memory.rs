//! The application's own memory as the interpreter sees it. An access that would crash is an error instead.

use softwarp_abi::launch::ARENA_ALIGNMENT;
use softwarp_abi::program::ArgumentKind;
use softwarp_checker::Rehearsal;
use softwarp_engine::{Engine, Error, Kernel, Memory as Block};
use softwarp_interpreter::Memory;
use softwarp_ir::{Access, Arena, Space, Storage, Variable, VariableId};
use std::collections::HashSet;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

const PAGE: u64 = 4096;
/// Left after each variable, so that running off its end is noticed.
const GAP: u64 = 64;

/// Variables laid out one after another.
#[derive(Default)]
struct VariableOffsets {
    places: Vec<Range<u64>>,
    size: u64,
    align: u64,
}

impl VariableOffsets {
    fn add(&mut self, size: u64, align: u64) -> u64 {
        let start = (self.size + GAP).next_multiple_of(align.max(1));
        self.places.push(start..start + size);
        (self.size, self.align) = (start + size, self.align.max(align));
        start
    }

    fn stride(&self) -> u64 {
        (self.size + GAP).next_multiple_of(self.align.max(1))
    }

    fn holds(&self, offset: u64, size: u64) -> bool {
        let next = self.places.partition_point(|place| place.end <= offset);
        self.places.get(next).is_some_and(|place| place.start <= offset && offset + size <= place.end)
    }
}

/// For each resident group, a block that holds copies of the variables.
struct Segment {
    variables: VariableOffsets,
    copies: u64,
    blocks: Vec<Block>,
    slot: usize,
}

impl Segment {
    fn new(variables: VariableOffsets, copies: u64) -> Self {
        Self { variables, copies, blocks: Vec::new(), slot: 0 }
    }

    fn start(&self) -> u64 {
        self.blocks[self.slot].as_ptr() as u64
    }

    fn size(&self) -> u64 {
        self.variables.stride().saturating_mul(self.copies)
    }

    fn offset_of(&self, address: u64) -> Option<u64> {
        let offset = address.checked_sub(self.start())?;
        (offset < self.size()).then(|| offset % self.variables.stride())
    }
}

pub struct ProcessMemory<'r> {
    /// The checked run, if it suppressed accesses. Then so does this one.
    pub strayed: Option<&'r Rehearsal<'r>>,
    /// Reading through this file fails where a pointer would fault.
    file: File,
    mapped_pages: HashSet<u64>,
    private: Segment,
    local: Segment,
    engine: Arc<Engine>,
    /// The offset of each private or local variable, and the address of any other.
    places: Arena<VariableId, (Space, u64)>,
}

impl ProcessMemory<'_> {
    /// Turns the sizes of `local` arguments into offsets.
    ///
    /// # Safety
    /// The kernel is trusted, as its compiled code is, to write only memory that is its own.
    pub unsafe fn new(
        kernel: &Kernel,
        ir: &softwarp_ir::Kernel,
        items: u64,
        arguments: &mut [u64],
    ) -> Result<Self, Error> {
        let (mut private, mut local) = (VariableOffsets::default(), VariableOffsets::default());
        let place = |variable: &Variable| match &variable.storage {
            Storage::Private => (Space::Private, private.add(variable.size, variable.align.into())),
            Storage::Local => (Space::Local, local.add(variable.size, variable.align.into())),
            Storage::Program { offset } => (Space::Global, kernel.program_data() as u64 + offset),
            Storage::Constant { bytes } => (Space::Constant, bytes.as_ptr() as u64),
        };
        let places = ir.variables.values().map(place).collect();
        for (word, argument) in arguments.iter_mut().zip(&kernel.info().arguments) {
            if argument.kind == ArgumentKind::Local {
                *word = local.add(*word, 128);
            }
        }
        let (private, local) = (Segment::new(private, items), Segment::new(local, 1));
        let (file, engine) = (File::open("/proc/self/mem").map_err(crate::launch::broken)?, kernel.engine().clone());
        let mut memory = Self { strayed: None, file, mapped_pages: HashSet::new(), private, local, engine, places };
        memory.reserve(0)?;
        Ok(memory)
    }

    /// Must precede the first use of a slot.
    pub fn reserve(&mut self, slot: usize) -> Result<(), Error> {
        for segment in [&mut self.private, &mut self.local] {
            while segment.blocks.len() <= slot {
                segment.blocks.push(self.engine.allocate(segment.size() as usize, ARENA_ALIGNMENT)?);
            }
        }
        Ok(())
    }

    pub fn address(&self, variable: VariableId, item: u64) -> u64 {
        match self.places[variable] {
            (Space::Private, offset) => self.private.start() + item * self.private.variables.stride() + offset,
            (Space::Local, offset) => self.local.start() + offset,
            (_, address) => address,
        }
    }

    pub fn read(&self, address: u64, size: u64) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; size as usize];
        self.file.read_exact_at(&mut bytes, address).map_err(|_| format!("there is no memory at {address:#x}"))?;
        Ok(bytes)
    }

    fn is_suppressed(&mut self, address: u64, size: u32, writes: bool) -> bool {
        let Some(rehearsal) = self.strayed else { return false };
        let is_stray =
            writes && self.space_of(address) == Space::Global && !rehearsal.wrote(address + u64::from(size) - 1);
        is_stray || self.check(address, size).is_err()
    }

    fn check(&mut self, address: u64, size: u32) -> Result<*mut u8, String> {
        for (segment, space) in [(&self.private, "private"), (&self.local, "local")] {
            if segment.offset_of(address).is_some_and(|offset| !segment.variables.holds(offset, size.into())) {
                return Err(format!("the {size} bytes at {address:#x} are outside every {space} variable"));
            }
        }
        for end in [address, address.wrapping_add(u64::from(size) - 1)] {
            if !self.mapped_pages.contains(&(end / PAGE)) {
                self.read(end, 1)?;
                self.mapped_pages.insert(end / PAGE);
            }
        }
        Ok(address as *mut u8)
    }
}

impl Memory for ProcessMemory<'_> {
    fn variable(&mut self, id: VariableId, _: &Variable, item: u64) -> u64 {
        self.address(id, item)
    }

    fn local_argument(&mut self, offset: u64) -> u64 {
        self.local.start() + offset
    }

    fn space_of(&self, address: u64) -> Space {
        let segments = [(&self.private, Space::Private), (&self.local, Space::Local)];
        segments
            .iter()
            .find(|(segment, _)| segment.offset_of(address).is_some())
            .map_or(Space::Global, |(_, space)| *space)
    }

    fn load(&mut self, address: u64, size: u32, _: Access) -> Result<u64, String> {
        if self.is_suppressed(address, size, false) {
            return Ok(0);
        }
        let (from, mut bytes) = (self.check(address, size)?, [0; 8]);
        // SAFETY: the memory is mapped, and an element has at most 8 bytes.
        unsafe { from.copy_to_nonoverlapping(bytes.as_mut_ptr(), size as usize) };
        Ok(u64::from_le_bytes(bytes))
    }

    fn store(&mut self, address: u64, size: u32, value: u64, _: Access) -> Result<(), String> {
        if self.is_suppressed(address, size, true) {
            return Ok(());
        }
        // SAFETY: the memory is mapped, and `new` was promised that it is the kernel's.
        unsafe { self.check(address, size)?.copy_from_nonoverlapping(value.to_le_bytes().as_ptr(), size as usize) };
        Ok(())
    }

    fn compare_exchange(
        &mut self,
        address: u64,
        size: u32,
        expected: u64,
        value: u64,
        _: Access,
    ) -> Result<u64, String> {
        if self.is_suppressed(address, size, true) {
            return Ok(expected);
        }
        let pointer = self.check(address, size)?;
        if !address.is_multiple_of(size.into()) {
            return Err(format!("the atomic at {address:#x} is misaligned"));
        }
        macro_rules! exchange {
            ($atomic:ty) => {{
                // SAFETY: as for `store`, and the address is aligned.
                let atomic = unsafe { <$atomic>::from_ptr(pointer.cast()) };
                atomic.compare_exchange(expected as _, value as _, SeqCst, SeqCst).unwrap_or_else(|old| old) as _
            }};
        }
        Ok(match size {
            1 => exchange!(AtomicU8),
            2 => exchange!(AtomicU16),
            4 => exchange!(AtomicU32),
            _ => exchange!(AtomicU64),
        })
    }

    fn select_slot(&mut self, slot: usize) {
        (self.private.slot, self.local.slot) = (slot, slot);
    }

    fn clear_slot(&mut self) {
        for segment in [&mut self.private, &mut self.local] {
            segment.blocks[segment.slot].zeroed();
        }
    }
}
