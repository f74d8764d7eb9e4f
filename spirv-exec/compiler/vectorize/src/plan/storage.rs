//! Places the kernel's variables in the worker's arenas.

use softwarp_ir::{Arena, Kernel, Storage, VariableId};

/// Whole cache lines, so that vectors of interleaved elements are aligned.
const LINE: u64 = 64;
/// No arena can be this large, so a launch that reaches it is refused before the offsets matter.
const TOO_LARGE: u64 = 1 << 48;

pub struct Placement {
    /// In the local arena, in the program's data, or in one row's part of the private arena.
    pub offsets: Arena<VariableId, u64>,
    pub local_bytes: u64,
    pub row_bytes: u64,
    pub row_align: u64,
}

impl Placement {
    pub fn new(kernel: &Kernel, lanes: u32) -> Self {
        let (mut local, mut private, mut row_align) = (0, 0, LINE);
        let mut offsets = Arena::default();
        for variable in kernel.variables.values() {
            let align = LINE.max(variable.align.into());
            offsets.push(match variable.storage {
                Storage::Local => reserve(&mut local, variable.size, align),
                Storage::Private => {
                    row_align = row_align.max(align);
                    reserve(&mut private, variable.stride().saturating_mul(lanes.into()), align)
                }
                Storage::Program { offset } => offset,
                Storage::Constant { .. } => 0,
            });
        }
        let (local_bytes, row_bytes) = (local.next_multiple_of(128), private.next_multiple_of(row_align));
        Self { offsets, local_bytes, row_bytes, row_align }
    }
}

/// Takes bytes from the `end` of an arena, and gives their offset.
pub fn reserve(end: &mut u64, bytes: u64, align: u64) -> u64 {
    let offset = end.next_multiple_of(align);
    *end = offset.saturating_add(bytes).min(TOO_LARGE);
    offset
}
