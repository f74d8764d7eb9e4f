//! What the vectorizer needs to know about each instruction set.

use softwarp_abi::variant::Isa;
use softwarp_ir::Type;

pub struct Target {
    pub vector_bytes: u32,
    pub registers: u32,
    /// How a lane's truth is held: a bit of a mask register, or a whole element.
    pub mask: Type,
    /// The narrowest element that masked loads and stores take; `u32::MAX` without them.
    pub masked_bytes: u32,
    pub gathers: bool,
    pub scatters: bool,
}

impl Target {
    pub fn of(isa: Isa) -> Self {
        let (vector_bytes, registers, mask, masked_bytes, gathers, scatters) = match isa {
            Isa::Sse42 => (16, 16, Type::I32, u32::MAX, false, false),
            Isa::Avx2 => (32, 16, Type::I32, 4, true, false),
            Isa::Avx512 => (64, 32, Type::Bool, 1, true, true),
            Isa::Neon => (16, 32, Type::I32, u32::MAX, false, false),
        };
        Self { vector_bytes, registers, mask, masked_bytes, gathers, scatters }
    }

    pub fn has_mask_registers(&self) -> bool {
        self.mask == Type::Bool
    }

    /// The 32-bit lanes of one register.
    pub fn native_lanes(&self) -> u32 {
        self.vector_bytes / 4
    }
}
