//! What the vectorizer needs to know about each instruction set.

use crate::vector::{Element, Intrinsic};
use softwarp_abi::variant::Isa;

pub struct Target {
    pub vector_bytes: u32,
    pub registers: u32,
    /// How a lane's truth is held: a bit of a mask register, or a whole element.
    pub mask: Element,
    /// The narrowest element that masked loads and stores take; `u32::MAX` without them.
    pub masked_bytes: u32,
    pub gathers: bool,
    /// The intrinsic that permutes the 32-bit elements of a register.
    pub permute: Option<Intrinsic>,
    /// The intrinsic that picks bytes within each 16 of a register, and the bytes of that register.
    pub byte_shuffle: Option<(Intrinsic, u32)>,
    /// The intrinsic that estimates a register's reciprocal square roots to 14 bits, those of denormals included.
    pub rsqrt_estimate: Option<Intrinsic>,
    /// The intrinsic that orders stores which bypassed the caches; without one, none do.
    pub stream_fence: Option<Intrinsic>,
}

impl Target {
    pub fn of(isa: Isa) -> Self {
        let narrow = Self {
            vector_bytes: 16,
            registers: 16,
            mask: Element::I32,
            masked_bytes: u32::MAX,
            gathers: false,
            permute: None,
            byte_shuffle: None,
            rsqrt_estimate: None,
            stream_fence: None,
        };
        let avx2 = Self {
            vector_bytes: 32,
            masked_bytes: 4,
            gathers: true,
            permute: Some(Intrinsic::Avx2Permute),
            byte_shuffle: Some((Intrinsic::Avx2ShuffleBytes, 32)),
            stream_fence: Some(Intrinsic::SseStoreFence),
            ..narrow
        };
        match isa {
            Isa::Sse42 => narrow,
            Isa::Neon => Self { registers: 32, ..narrow },
            Isa::Avx2 => avx2,
            Isa::Avx512 => Self {
                vector_bytes: 64,
                registers: 32,
                mask: Element::BOOL,
                masked_bytes: 1,
                permute: Some(Intrinsic::Avx512Permute),
                rsqrt_estimate: Some(Intrinsic::Avx512RsqrtEstimate),
                ..avx2
            },
        }
    }

    pub fn has_mask_registers(&self) -> bool {
        self.mask == Element::BOOL
    }

    /// The 32-bit lanes of one register.
    pub fn native_lanes(&self) -> u32 {
        self.vector_bytes / 4
    }

    /// The widest tile worth trying. A chain of multiply-adds needs eight registers to keep two units busy, and narrow
    /// types gain up to 64 lanes on any target.
    pub fn useful_lanes(&self) -> u32 {
        (8 * self.native_lanes()).max(64)
    }
}
