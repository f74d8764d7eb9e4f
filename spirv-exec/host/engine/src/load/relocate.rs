//! The relocations of position-independent code, by architecture.

pub use arch::{JUMP, MACHINE, apply, publish, reads_slot};

fn write<const N: usize>(site: &mut [u8], bytes: [u8; N]) -> Option<()> {
    *site.first_chunk_mut()? = bytes;
    Some(())
}

fn distance(site: &[u8], target: u64) -> i64 {
    target.wrapping_sub(site.as_ptr() as u64) as i64
}

#[cfg(target_arch = "x86_64")]
mod arch {
    use super::{distance, write};
    use object::elf::*;

    pub const MACHINE: u16 = EM_X86_64;
    /// `jmp *2(%rip)`, and padding up to the address.
    pub const JUMP: [u8; 8] = [0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc];

    pub fn reads_slot(kind: u32) -> bool {
        matches!(kind, R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX)
    }

    /// Patches the start of `site`, which is at its final address.
    pub fn apply(kind: u32, site: &mut [u8], target: u64) -> Option<()> {
        let distance = distance(site, target);
        match kind {
            R_X86_64_64 => write(site, target.to_le_bytes()),
            R_X86_64_PC64 => write(site, distance.to_le_bytes()),
            _ if matches!(kind, R_X86_64_PC32 | R_X86_64_PLT32) || reads_slot(kind) => {
                write(site, i32::try_from(distance).ok()?.to_le_bytes())
            }
            _ => None,
        }
    }

    /// Instruction fetches see earlier writes by themselves.
    pub fn publish(_code: &[u8]) {}
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use super::{distance, write};
    use object::elf::*;

    pub const MACHINE: u16 = EM_AARCH64;
    /// `ldr x16, .+8` and `br x16`.
    pub const JUMP: [u8; 8] = [0x50, 0x00, 0x00, 0x58, 0x00, 0x02, 0x1f, 0xd6];

    pub fn reads_slot(kind: u32) -> bool {
        matches!(kind, R_AARCH64_ADR_GOT_PAGE | R_AARCH64_LD64_GOT_LO12_NC)
    }

    /// Patches the start of `site`, which is at its final address.
    pub fn apply(kind: u32, site: &mut [u8], target: u64) -> Option<()> {
        let distance = distance(site, target);
        let low_bits = |scale: u32| (target as u32 & 0xfff) >> scale << 10;
        let field = match kind {
            R_AARCH64_ABS64 => return write(site, target.to_le_bytes()),
            R_AARCH64_PREL64 => return write(site, distance.to_le_bytes()),
            R_AARCH64_PREL32 => return write(site, i32::try_from(distance).ok()?.to_le_bytes()),
            R_AARCH64_CALL26 | R_AARCH64_JUMP26 => signed_field(distance >> 2, 26)?,
            R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_GOT_PAGE => {
                let pages = signed_field((target >> 12) as i64 - (site.as_ptr() as i64 >> 12), 21)?;
                ((pages & 3) << 29) | (pages >> 2 << 5)
            }
            R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => low_bits(0),
            R_AARCH64_LDST16_ABS_LO12_NC => low_bits(1),
            R_AARCH64_LDST32_ABS_LO12_NC => low_bits(2),
            R_AARCH64_LDST64_ABS_LO12_NC | R_AARCH64_LD64_GOT_LO12_NC => low_bits(3),
            R_AARCH64_LDST128_ABS_LO12_NC => low_bits(4),
            _ => return None,
        };
        write(site, (u32::from_le_bytes(*site.first_chunk()?) | field).to_le_bytes())
    }

    fn signed_field(value: i64, bits: u32) -> Option<u32> {
        matches!(value >> (bits - 1), 0 | -1).then_some(value as u32 & ((1 << bits) - 1))
    }

    /// Makes instruction fetches see the new code.
    pub fn publish(code: &[u8]) {
        unsafe extern "C" {
            fn __clear_cache(start: *const u8, end: *const u8);
        }
        // SAFETY: the range is mapped.
        unsafe { __clear_cache(code.as_ptr_range().start, code.as_ptr_range().end) }
    }
}
