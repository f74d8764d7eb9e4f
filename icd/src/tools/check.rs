//! Tells the checker of memory, of the order of commands, and of the host's mistakes.

use crate::runtime::allocation::Purpose;
use crate::runtime::event::Event;
use crate::runtime::memory::Memory;
use crate::runtime::transfer::Shape;
use opencl_sys::*;
use softwarp_checker::{Checker, Given, Kind, Rights};
use softwarp_engine::{Error, Settings};
use std::sync::OnceLock;

static CHECKER: OnceLock<Checker> = OnceLock::new();

pub(super) fn start(settings: &Settings) -> Result<(), Error> {
    if let Some(checker) = Checker::new(settings)? {
        CHECKER.get_or_init(|| checker);
    }
    Ok(())
}

#[inline]
pub fn checker() -> Option<&'static Checker> {
    CHECKER.get()
}

fn rights(flags: cl_mem_flags) -> Rights {
    match flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) {
        CL_MEM_READ_ONLY => Rights::ReadOnly,
        CL_MEM_WRITE_ONLY => Rights::WriteOnly,
        _ => Rights::ReadWrite,
    }
}

pub fn given(memory: &Memory) -> Given {
    let kind = match (&memory.image, memory.parent()) {
        (Some(_), _) => Kind::Image,
        (None, Some(_)) => Kind::SubBuffer,
        (None, None) => Kind::Buffer,
    };
    Given::Object { address: memory.address() as u64, size: memory.size as u64, kind, rights: rights(memory.flags) }
}

pub fn note_allocation(storage: &softwarp_engine::Memory, red_zone: usize, purpose: Purpose) {
    let (kind, rights, is_coarse) = match purpose {
        Purpose::Object => (Kind::Buffer, Rights::ReadWrite, true),
        Purpose::Svm { flags } => (Kind::Svm, rights(flags), flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0),
        Purpose::Usm { kind, .. } => (Kind::Usm, Rights::ReadWrite, kind == CL_MEM_TYPE_DEVICE_INTEL),
    };
    checker().into_iter().for_each(|checker| checker.regions.add(storage, red_zone, kind, rights, is_coarse));
}

/// The host or a transfer may have written this box.
#[inline]
pub fn note_write(address: usize, shape: Shape) {
    if let Some(checker) = checker() {
        let (length, starts) = shape.merged_runs(address);
        checker.regions.mark_set(length, starts);
    }
}

/// As the command runs. Without a memory object, the address is in SVM.
pub fn note_map(memory: Option<&Memory>, address: usize, shape: Shape, flags: cl_map_flags) {
    if let Some((checker, owner)) = owner_of_map(memory, address) {
        let (length, starts) = shape.merged_runs(address);
        checker.regions.map(owner, length, starts, flags != CL_MAP_READ);
    }
}

pub fn note_unmap(memory: Option<&Memory>, address: usize) {
    owner_of_map(memory, address).into_iter().for_each(|(checker, owner)| checker.regions.unmap(owner, address));
}

fn owner_of_map(memory: Option<&Memory>, address: usize) -> Option<(&'static Checker, usize)> {
    let checker = checker()?;
    Some((checker, memory.map(Memory::key).or_else(|| checker.regions.owner_of_shared(address))?))
}

/// The application has learnt that the event has ended.
#[inline]
pub fn note_seen(event: &Event) {
    if let Some((checker, past)) = checker().zip(event.past.get()) {
        checker.order.see(**past);
    }
}

pub fn warn(kind: &str, message: impl FnOnce() -> String) {
    if let Some(checker) = checker() {
        checker.journal.warn(kind, message());
    }
}
