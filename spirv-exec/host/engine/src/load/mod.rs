//! Puts a kernel's relocatable ELF file into executable memory.

mod relocate;
mod runtime;
pub mod show;

use memmap2::{Mmap, MmapMut};
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as LE, SymbolIndex};
use softwarp_abi::launch::{ENTRY_SYMBOL, Entry};
use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};

type Elf = FileHeader64<LE>;
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Each symbol that is out of an instruction's reach gets a slot: a jump, then the address to which it jumps.
const SLOT_BYTES: usize = 16;

/// Loaded code. It has no writable data, so any number of launches share it.
pub struct Loaded {
    memory: Mmap,
    entry: usize,
    /// The address of the section that holds the functions.
    text: usize,
}

impl Loaded {
    pub fn new(object: &[u8]) -> Result<Self> {
        let header = Elf::parse(object)?;
        if header.e_type(LE) != elf::ET_REL || header.e_machine(LE) != relocate::MACHINE {
            return Err("it is not an object file for this CPU".into());
        }
        let mut linker = Linker::place(object, header.sections(LE, object)?)?;
        linker.relocate()?;
        let is_entry = |symbol| linker.symbols.symbol_name(LE, symbol) == Ok(ENTRY_SYMBOL.as_bytes());
        let entry = linker.symbols.enumerate().find(|(_, symbol)| is_entry(symbol)).ok_or("it has no entry")?;
        let offset = entry.1.st_value(LE) as usize;
        let entry = linker.defined(entry.0)?.ok_or("it has no entry")? as usize;
        let memory = linker.memory.make_exec()?;
        relocate::publish(&memory);
        Ok(Self { memory, entry, text: entry - offset })
    }

    /// Valid while `self` lives.
    pub fn entry(&self) -> Entry {
        // SAFETY: the address is that of the function which the compiler made with this signature.
        unsafe { std::mem::transmute::<usize, Entry>(self.entry) }
    }
}

struct Linker<'a> {
    object: &'a [u8],
    sections: SectionTable<'a, Elf>,
    symbols: SymbolTable<'a, Elf>,
    /// Where each section lies in `memory`, if it is loaded.
    offsets: Vec<Option<usize>>,
    memory: MmapMut,
    first_slot: usize,
    slots: HashMap<u64, usize>,
}

impl<'a> Linker<'a> {
    fn place(object: &'a [u8], sections: SectionTable<'a, Elf>) -> Result<Self> {
        let (mut offsets, mut end) = (Vec::new(), 0usize);
        for section in sections.iter() {
            let has = |flag: u32| section.sh_flags(LE) & u64::from(flag) != 0;
            let name = sections.section_name(LE, section)?;
            let is_loaded = has(elf::SHF_ALLOC) && name != b".eh_frame";
            if is_loaded && has(elf::SHF_WRITE) && section.sh_size(LE) > 0 && !name.starts_with(b".data.rel.ro") {
                return Err(format!("it has writable data in {}", name.escape_ascii()).into());
            }
            offsets.push(is_loaded.then(|| {
                let offset = end.next_multiple_of(section.sh_addralign(LE).max(1) as usize);
                end = offset + section.sh_size(LE) as usize;
                offset
            }));
        }
        let symbols = sections.symbols(LE, object, elf::SHT_SYMTAB)?;
        let first_slot = end.next_multiple_of(SLOT_BYTES);
        let mut memory = MmapMut::map_anon(first_slot + symbols.len() * SLOT_BYTES)?;
        for (section, offset) in sections.iter().zip(&offsets) {
            if let Some(offset) = *offset {
                let bytes = section.data(LE, object)?;
                memory[offset..][..bytes.len()].copy_from_slice(bytes);
            }
        }
        Ok(Self { object, sections, symbols, offsets, memory, first_slot, slots: HashMap::new() })
    }

    fn relocate(&mut self) -> Result<()> {
        for section in self.sections.iter() {
            let Some((relocations, _)) = section.rela(LE, self.object)? else { continue };
            let Some(start) = self.offset_of(section.info_link(LE)) else { continue };
            for relocation in relocations {
                let kind = relocation.r_type(LE, false);
                let target = self.target(SymbolIndex(relocation.r_sym(LE, false) as usize), kind)?;
                let site = start + relocation.r_offset.get(LE) as usize;
                let bytes = self.memory.get_mut(site..).ok_or("a relocation lies outside the code")?;
                relocate::apply(kind, bytes, target.wrapping_add_signed(relocation.r_addend.get(LE)))
                    .ok_or_else(|| format!("a relocation of type {kind} cannot be applied"))?;
            }
        }
        Ok(())
    }

    /// The address that a relocation refers to: the symbol's, its slot's jump, or its slot's word.
    fn target(&mut self, index: SymbolIndex, kind: u32) -> Result<u64> {
        let address = match self.defined(index)? {
            Some(address) => address,
            None => {
                let name = String::from_utf8_lossy(self.symbols.symbol_name(LE, self.symbols.symbol(index)?)?);
                let function =
                    runtime::address(&name).ok_or_else(|| format!("it calls `{name}`, which the device lacks"))?;
                if !relocate::reads_slot(kind) {
                    return Ok(self.slot(function));
                }
                function
            }
        };
        Ok(if relocate::reads_slot(kind) { self.slot(address) + relocate::JUMP.len() as u64 } else { address })
    }

    fn defined(&self, index: SymbolIndex) -> Result<Option<u64>> {
        let symbol = self.symbols.symbol(index)?;
        let Some(section) = self.symbols.symbol_section(LE, symbol, index)? else { return Ok(None) };
        let offset = self.offset_of(section).ok_or("a symbol lies in a section that is not loaded")?;
        Ok(Some(self.memory.as_ptr() as u64 + offset as u64 + symbol.st_value(LE)))
    }

    fn offset_of(&self, section: object::SectionIndex) -> Option<usize> {
        *self.offsets.get(section.0)?
    }

    fn slot(&mut self, address: u64) -> u64 {
        let next = self.first_slot + self.slots.len() * SLOT_BYTES;
        let offset = match self.slots.entry(address) {
            Occupied(slot) => *slot.get(),
            Vacant(slot) => {
                self.memory[next..][..SLOT_BYTES]
                    .copy_from_slice([relocate::JUMP, address.to_le_bytes()].as_flattened());
                *slot.insert(next)
            }
        };
        self.memory.as_ptr() as u64 + offset as u64
    }
}

#[cfg(test)]
mod tests;
