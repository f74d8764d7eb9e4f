//! The floating-point mode of kernels: round to nearest, and no traps.

use std::arch::asm;

/// Gives the thread its own mode and exception flags back when dropped.
pub struct FloatMode(arch::State);

impl FloatMode {
    pub fn enter(flush_denormals: bool) -> Self {
        let before = arch::read();
        // Writing the register stalls the CPU, and the application's mode is usually ours.
        let wanted = arch::for_kernels(before, flush_denormals);
        if wanted != before {
            arch::write(wanted);
        }
        Self(before)
    }
}

impl Drop for FloatMode {
    fn drop(&mut self) {
        if arch::read() != self.0 {
            arch::write(self.0);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod arch {
    use super::asm;

    /// MXCSR.
    pub type State = u32;

    const EXCEPTION_FLAGS: u32 = 0x3f;
    const NO_TRAPS: u32 = 0x1f80;
    const FLUSH_INPUTS_AND_RESULTS: u32 = 0x8040;

    pub fn for_kernels(state: State, flush: bool) -> State {
        (state & EXCEPTION_FLAGS) | NO_TRAPS | if flush { FLUSH_INPUTS_AND_RESULTS } else { 0 }
    }

    pub fn read() -> State {
        let mut state = 0;
        // SAFETY: the instruction writes these four bytes and nothing else.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut state, options(nostack, preserves_flags)) };
        state
    }

    pub fn write(state: State) {
        // SAFETY: no reserved bit is set, and only kernels compute under a changed mode.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &state, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use super::asm;

    /// FPCR and FPSR.
    pub type State = (u64, u64);

    const FLUSH: u64 = 1 << 24;

    pub fn for_kernels((_, status): State, flush: bool) -> State {
        (if flush { FLUSH } else { 0 }, status)
    }

    pub fn read() -> State {
        let (control, status);
        // SAFETY: reading these registers has no effect.
        unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status, options(nostack)) };
        (control, status)
    }

    pub fn write((control, status): State) {
        // SAFETY: no reserved bit is set, and only kernels compute under a changed mode.
        unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) status, options(nostack)) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::hint::black_box;

    #[test]
    fn modes_nest_and_are_restored() {
        let halved = || black_box(black_box(f32::MIN_POSITIVE) / 2.0).to_bits();
        let before = arch::read();
        let flushing = FloatMode::enter(true);
        assert_eq!(halved(), 0);
        let exact = FloatMode::enter(false);
        assert_eq!(halved(), 0x40_0000);
        drop(exact);
        assert_eq!(halved(), 0);
        drop(flushing);
        assert_eq!(arch::read(), before);
    }
}
