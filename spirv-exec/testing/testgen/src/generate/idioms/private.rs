//! Private arrays that stay in memory.

use crate::generate::{Generator, Level};
use crate::markup::optional;
use crate::types::Int;

impl Generator {
    /// A loop over an array that the optimiser mostly cannot unroll.
    fn each_element(&mut self, length: usize) -> String {
        let unknown = if length > 4 || self.random.percent(70) { " + (p1 >> 3)" } else { "" };
        format!("for (int n = 0; n < {length}{unknown}; n++)")
    }

    pub(super) fn keyed_private_table(&mut self) -> String {
        let (ty, length) = (Int::random(&mut self.random), self.random.pick(&[3, 4, 16, 31, 64]));
        let (each, level) = (self.each_element(length), self.any_level());
        let write = optional(format!("t[{}] ^= {};\n", self.key(level, length), self.constant(ty)));
        let read = self.key(Level::Varying, length);
        format!("{{\n{ty} t[{length}];\n{each} t[n] = v0 * n + id;\n{write}v0 = v0 * 3 + (uint)t[{read}];\n}}")
    }

    /// A pointer to one of several arrays, with indices that run up and down them with an id.
    pub(super) fn choice_of_arrays(&mut self) -> String {
        let (ty, dimension) = (Int::random(&mut self.random), self.random.pick(&[0, 1, 1, 1, 1, 1, 1, 1, 2]));
        let (name, size) = (["x", "y", "z"][dimension], self.setup.global[dimension] as usize);
        let (row, rows) = if size <= 8 { (name.into(), size) } else { (format!("({name} & 3)"), 4) };
        let step = self.random.pick(&[1, 1, 2, 3]);
        let length = step * (rows - 1) + 1 + usize::from(self.random.percent(15));
        let indices = [format!("{step} * {row}"), format!("{} - {step} * {row}", length - 1)];
        let [up, down] = indices.map(|index| optional(format!("chosen[{index}] ^= {};\n", self.constant(ty))));
        let any = self.condition(Level::Varying, 0);
        let mut chosen = format!("{} ? a : b", self.random.pick(&["p0 & 1", "p1 > 3", "p2 & 2", &any]));
        if self.random.percent(30) {
            chosen = format!("p1 & 1 ? c : {chosen}");
        }
        let each = self.each_element(length);
        format!(
            "{{\n{ty} a[{length}], b[{length}], c[{length}];\n{each} a[n] = id + n, b[n] = v0 - n, c[n] = n;
            {ty}* chosen = {chosen};\n{up}{down}{each} v0 = v0 * 31 + (uint)a[n] + 3 * (uint)b[n] + 5 * (uint)c[n];\n}}"
        )
    }

    /// Writes memory as one type between writing and reading it as another.
    pub(super) fn punning(&mut self) -> String {
        const BYTES: usize = 16;
        let (ty, other) = (Int::random(&mut self.random), Int::random(&mut self.random));
        let (patch, patch_bytes) = match self.random.percent(25) {
            // C lets only characters alias, and other platforms may hold a program to that.
            _ if self.features.portable => ("uchar".into(), 1),
            true => ("float".into(), 4),
            false => (other.to_string(), other.bytes()),
        };
        let length = BYTES / ty.bytes();
        let (space, block) = match self.random.percent(60) {
            true => ("private", format!("{ty} block[{length}] __attribute__((aligned(8)))")),
            false => {
                ("global", format!("global {ty}* block = {} + id * {length}", self.area(ty, BYTES * self.items())))
            }
        };
        let level = self.any_level();
        let (at, [first, second]) = (self.index(level, BYTES / patch_bytes), [0, self.random.below(length)]);
        format!(
            "{{\n{block};\nfor (int n = 0; n < {length}; n++) block[n] = v0 + n;
            (({space} {patch}*)block)[{at}] = (short)(v0 + 128);
            v0 = (uint)block[{first}] * 3 + (uint)(block[{second}] >> {});\n}}",
            ty.bits / 2
        )
    }

    /// Fills and copies of a length that is known only as the kernel runs.
    pub(super) fn cleared_table(&mut self) -> String {
        let (ty, level) = (Int::random(&mut self.random), self.any_level());
        let (each, count, read) = (self.each_element(12), self.index(level, 13), self.index(Level::Varying, 12));
        let call = self.random.pick(&["memset(t, 1", "memset(t, v0", "memcpy(t, u"]);
        format!(
            "{{\n{ty} t[12], u[12];\n{each} t[n] = v0 + n, u[n] = id * n;
            __builtin_{call}, (size_t){count} * sizeof({ty}));\nv0 += (uint)t[{read}];\n}}"
        )
    }
}
