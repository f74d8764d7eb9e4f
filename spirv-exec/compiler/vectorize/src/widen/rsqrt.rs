//! The reciprocal square root of a float. AVX-512 has an estimate that one step refines, which keeps the slow divider
//! out of it. The coarser estimate of the other sets would cost more than the divider, which works beside the rest.

use crate::asm::{Ty, Val, ins};
use crate::widener::Widener;
use softwarp_ir::Type;

impl Widener<'_> {
    pub fn rsqrt(&mut self, a: Val) -> Val {
        let real = |value: f32| a.ty.constant(value.to_bits().into());
        let Some(intrinsic) = self.unit.target.rsqrt_estimate else {
            let root = self.asm.intrinsic("sqrt", a.ty, &[a]);
            return ins!(self.asm, a.ty, "fdiv {}, {root:#}", real(1.0));
        };
        // One step of Newton's method. It makes a NaN for 0 and infinity, whose estimates are exact.
        let estimate = self.estimate(intrinsic, a);
        let root = ins!(self.asm, a.ty, "fmul {a}, {estimate:#}");
        let excess = self.asm.intrinsic("fma", a.ty, &[root, estimate, real(-1.0)]);
        let slope = ins!(self.asm, a.ty, "fmul {estimate}, {:#}", real(-0.5));
        let refined = self.asm.intrinsic("fma", a.ty, &[excess, slope, estimate]);
        let is_number = ins!(self.asm, a.ty.of(Type::Bool), "fcmp ord {excess}, {excess:#}");
        self.asm.select(is_number, refined, estimate)
    }

    /// Every width uses whole registers, so that a result does not depend on the width.
    fn estimate(&mut self, intrinsic: &str, a: Val) -> Val {
        let (lanes, per_register) = (a.ty.lanes, self.unit.target.native_lanes());
        if lanes == 0 {
            let vector = self.asm.splat(a, per_register);
            let estimates = self.estimate(intrinsic, vector);
            return self.asm.lane(estimates, 0);
        }
        let all_lanes = Ty::scalar(Type::I16).constant(-1);
        let mut estimate_from = |first: u32| {
            let register = self.asm.permute(a, (first..first + per_register).map(|lane| lane % lanes));
            self.asm.intrinsic(intrinsic, register.ty, &[register, register.ty.constant(0), all_lanes])
        };
        let registers: Vec<_> = (0..lanes).step_by(per_register as usize).map(&mut estimate_from).collect();
        let joined = self.asm.concatenate(&registers);
        self.asm.permute(joined, 0..lanes)
    }
}
