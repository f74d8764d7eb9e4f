//! Short vectors whose components all get the same operations, and narrow ones that are taken apart.

use super::sharing::BARRIER;
use crate::generate::{Generator, Level};
use crate::markup::{choice, optional};
use crate::types::{Int, Vector};

impl Generator {
    /// Of at most 16 bytes, or 32 if it may be `large`.
    fn pack_type(&mut self, large: bool) -> Vector {
        let element = Int { signed: false, ..Int::random(&mut self.random) };
        let most = if large { 32 } else { 16 } / element.bytes();
        Vector { element, length: self.random.pick(&[2, 2, 4, 4, 4, 8]).min(most) }
    }

    pub(super) fn packs(&mut self) -> String {
        let ty = self.pack_type(true);
        let (source, area) = (self.source(ty, ty.bytes()), self.area(ty, 2 * ty.bytes() * self.items()));
        let (level, step) = (self.any_level(), self.pack_step(ty));
        let steps = match self.random.below(5) {
            0 | 1 => step,
            2 => format!("if ({}) {{\n{step}}}\n", self.condition(level, 0)),
            _ => format!("for (n = {}; n > 0; n--) {{\n{step}}}\n", self.index(level, 5)),
        };
        let slot = self.random.pick(&["id", "id", "id", "id", "2 * id", "total - 1 - id"]);
        let guard = self.random.pick(&["", "", "", "if (id % 7) "]);
        format!(
            "{{\nglobal const {ty}* v = {source};\n{ty} a = v[id], b = v[id + 1];\nint n = 1;
            {steps}{guard}{area}[{slot}] = a + b;\n}}"
        )
    }

    fn pack_step(&mut self, ty: Vector) -> String {
        let ([a, b], length) = ([(); 2].map(|()| self.pack_operand(ty)), ty.length);
        let real = |operand, mask| format!("convert_float{length}({operand} & ({ty})({mask}))");
        let value = match self.random.below(9) {
            0 => format!("{}({a}, {b})", self.random.pick(&["max", "add_sat", "mul_hi", "rhadd", "rotate"])),
            1 => format!("select({a}, b, {b} < a)"),
            2 => format!("convert_{ty}({} * 1.5f + {})", real(a, 63), real(b, 31)),
            3 if self.features.zero_divisors => format!("select({a} / b, a, b == ({ty})(0))"),
            _ => format!("{a} {} {b}", self.random.pick(&["+", "-", "*", "^", ">>"])),
        };
        optional(format!("{} += {value};\n", self.random.pick(&["a", "b"])))
    }

    fn pack_operand(&mut self, ty: Vector) -> String {
        let index = self.random.pick(&["id + n", "x + 3", "p1", "min((int)id, p2)", "2 * id", "id ^ n", "in[id] % 99"]);
        let variable = self.random.pick(&["a", "b"]);
        let operand = match self.random.below(10) {
            0..3 => variable.into(),
            3..7 => format!("v[{index}]"),
            7 => format!("{variable}.s{}", self.swizzle(ty.length)),
            8 => format!("({ty})({})", (0..ty.length).map(|n| format!("v0 + {n}")).collect::<Vec<_>>().join(", ")),
            _ => format!("({ty})(({})({index}))", ty.element),
        };
        choice(operand, "a")
    }

    /// Each component goes its own way.
    pub(super) fn components(&mut self) -> String {
        let ty = Vector { element: Int { bits: self.random.pick(&[8, 8, 16, 32]), signed: false }, length: 4 };
        let (source, area) = (self.source(ty, ty.bytes()), self.area(ty, ty.bytes() * self.items()));
        let index = if self.random.percent(60) { "id".into() } else { self.index(Level::Varying, 4096) };
        format!("{{\n{ty} a = {source}[{index}];\n{area}[id] = ({ty})(a.y + 1, a.x ^ a.w, a.z >> 2, v0);\n}}")
    }

    pub(super) fn pack_across_a_barrier(&mut self) -> String {
        let ty = self.pack_type(false);
        let (source, area) = (self.source(ty, ty.bytes()), self.area(ty, ty.bytes() * self.items()));
        let other = self.random.pick(&["lsize - 1 - lid", "lid ? lid - 1 : 0", "0"]);
        format!(
            "{{\n{}{ty} a = {source}[id] * ({ty})(5);\nt[lid] = a + ({ty})(1);
            {BARRIER}{area}[id] = a ^ t[{other}];\n}}",
            self.local_table(ty)
        )
    }
}
