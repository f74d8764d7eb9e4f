//! What GPUs give and OpenCL does not promise: work-items that wait for each other, barriers that count arrivals,
//! warps that run in step, and recursion. Whoever comes first, the result is the same.
//!
//! Every loop that waits is a `while`, in which the oracle lets others have a turn.

use super::sharing::BARRIER;
use crate::case::ZEROED_RESULTS;
use crate::generate::{Generator, Level};
use crate::markup::optional;
use crate::types::{Int, UINT};

const FENCE: &str = "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n";
/// Tells the oracle where the work-items of a warp have to meet.
const IN_STEP: &str = "// in step\n";

impl Generator {
    /// Declares `t`, which points at volatile words that are zero, in global or in local memory.
    fn zeroed(&mut self, is_global: bool, words: usize) -> String {
        if is_global {
            let start = ZEROED_RESULTS + self.zeroed_words;
            self.zeroed_words += words;
            return format!("volatile global uint* t = results + {start};\n");
        }
        format!("{}for (int n = lid; n < {words}; n += lsize) t[n] = 0;\n{BARRIER}", self.local_table("volatile uint"))
    }

    /// Shows whether the sub-group has come together again.
    fn meeting(&mut self) -> String {
        if self.features.portable || self.random.percent(50) {
            return String::new();
        }
        let barrier = self.random.pick(&["", "sub_group_barrier(CLK_LOCAL_MEM_FENCE);\n"]);
        optional(format!("{barrier}{}\n", self.collective(true)))
    }

    pub(super) fn lock(&mut self) -> String {
        let (is_global, locks) = (self.random.percent(50), self.random.pick(&[1, 1, 2, 5]));
        let (table, level) = (self.zeroed(is_global, 3 * locks), self.any_level());
        let (which, amount) = (self.index(level, locks), self.integer(UINT, Level::Varying, 0));
        let work = format!("{FENCE}lock[2] = lock[2] + amount;\nv0 = v0 * 3 + 1;\n{FENCE}");
        let release = "atomic_xchg(lock, 0);\n";
        let attempt =
            self.random.pick(&["atomic_cmpxchg(lock, 0, 1)", "atomic_xchg(lock, 1)", "(atomic_or(lock, 1) & 1)"]);
        let turn = match self.random.below(7) {
            0 | 1 => format!("while ({attempt} != 0) {{}}\n{work}{release}"),
            2 => format!("do {{\nwhile (*lock != 0) {{}}\n}} while ({attempt} != 0);\n{work}{release}"),
            3 => format!(
                "uint ticket = atomic_inc(lock);\nwhile (lock[1] != ticket) {{}}\n{work}atomic_inc(lock + 1);\n"
            ),
            4 => format!("int done = 0;\nwhile (!done) {{\nif ({attempt} == 0) {{\n{work}{release}done = 1;\n}}\n}}\n"),
            5 => format!("while (1) {{\nif ({attempt} != 0) continue;\n{work}{release}break;\n}}\n"),
            _ => format!(
                "int delay = 1;\nwhile ({attempt} != 0) {{\nfor (volatile int n = 0; n < delay; n++) {{}}
                delay = min(2 * delay, 4);\n}}\n{work}{release}"
            ),
        };
        let around = match self.random.below(4) {
            0 => format!("if ({}) ", self.condition(Level::Varying, 0)),
            1 => format!("for (int turns = {}; turns > 0; turns--) ", self.index(level, 3)),
            _ => String::new(),
        };
        let total = if is_global { String::new() } else { format!("{BARRIER}v0 += t[3 * (lid % {locks}) + 2];\n") };
        let (space, meeting) = (if is_global { "global" } else { "local" }, self.meeting());
        format!(
            "{{\n{table}{around}{{\nvolatile {space} uint* lock = t + 3 * {which};\nuint amount = {amount};
            {turn}}}\n{meeting}{total}}}"
        )
    }

    /// Each work-item waits for a value from another, earlier or later, which may have had to wait too.
    pub(super) fn chain(&mut self) -> String {
        let (is_global, crosses_groups) =
            self.random.pick(&[(false, false), (false, false), (true, false), (true, true)]);
        let (me, count) = if crosses_groups { ("id", "total") } else { ("lid", "lsize") };
        let words = if is_global { self.items() } else { self.setup.local.iter().product::<u64>() as usize };
        let table = self.zeroed(is_global, 2 * words);
        let cell = if is_global && !crosses_groups { "id - lid + " } else { "" };
        let rank = self.random.pick(&[me.into(), format!("{count} - 1 - {me}")]);
        let parent =
            self.random.pick(&["(rank - 1) / 2", "(rank - 1) / 5", "max(rank - 9, 0)", "0", "rank & (rank - 1)"]);
        let is_ready = self.random.pick(&["from[0] != 0", "atomic_add(from, 0) != 0"]);
        let pass_on = format!("{FENCE}v0 += from[1];\nto[1] = v0;\n{FENCE}to[0] = 1;\n");
        let start = format!("if (rank == 0) {{\nto[1] = v0;\n{FENCE}to[0] = 1;\n}}");
        let steps = match self.random.below(3) {
            0 => format!("{start} else {{\nwhile (!({is_ready})) {{}}\n{pass_on}}}"),
            1 => format!(
                "{start}\nint done = rank == 0;\nwhile (!done) {{\nif ({is_ready}) {{\n{pass_on}done = 1;\n}}\n}}"
            ),
            _ => format!("{start}\nwhile (to[0] == 0) {{\nif ({is_ready}) {{\n{pass_on}}}\n}}"),
        };
        let (space, meeting) = (if is_global { "global" } else { "local" }, self.meeting());
        format!(
            "{{\n{table}int rank = {rank}, parent = rank ? {parent} : 0;
            volatile {space} uint *to = t + 2 * ({cell}rank), *from = t + 2 * ({cell}parent);\n{steps}\n{meeting}}}"
        )
    }

    /// Groups pass values round, and meet at a counter between reading and writing them.
    pub(super) fn grid_barrier(&mut self) -> String {
        let (table, own) = (self.zeroed(true, 1 + self.items()), self.own(UINT));
        let (other, rounds) = (self.index(Level::Varying, 512), self.random.pick(&["2", "(p1 & 3)"]));
        let arrived = self.random.pick(&["atomic_add(t, 0)", "*t"]);
        let waiters = self.random.pick(&["lid == 0", "lid == lsize - 1", "1"]);
        let meet = format!(
            "{FENCE}barrier(CLK_GLOBAL_MEM_FENCE);\ngoal += total / lsize;\nif (lid == 0) atomic_inc(t);
            if ({waiters}) while ({arrived} < goal) {{}}\nbarrier(CLK_GLOBAL_MEM_FENCE);\n{FENCE}"
        );
        format!(
            "{{\n{table}uint goal = 0;\nfor (int step = 0; step < {rounds}; step++) {{\nt[1 + id] = v0;
            {meet}v0 = v0 * 3 + t[1 + {other} % total];\n{meet}}}\n{own} = v0;\n{}}}",
            self.meeting()
        )
    }

    /// Calls functions that call themselves or each other, with values and an array live across the calls.
    pub(super) fn recursion(&mut self) -> String {
        let (count, first) = (self.random.pick(&[1, 1, 2]), self.fresh_number() * 2);
        let head =
            |number| format!("uint recurse{number}(global const uint* in, int depth, uint a, private uint* outer)");
        self.functions.extend((first..first + count).map(|number| head(number) + ";\n"));
        for index in 0..count {
            let call = |depth, a, to| format!("recurse{}(in, depth - {depth}, {a}, {to})", first + (index + 1) % count);
            let steps = self.random.pick(&[
                format!("return {};", call(1, "a * 3 + own[1]", "outer")),
                format!("uint b = {};\nreturn b * 5 + own[a & 1] + a;", call(1, "a + depth", "own")),
                format!(
                    "uint b = {};\nb = b * 7 + {};\nreturn b ^ own[0];",
                    call(1, "a", "own"),
                    call(2, "b", "outer")
                ),
                format!("for (int n = a & 1; n < 2; n++) a += {};\nreturn a + own[1];", call(2, "a + n", "own")),
            ]);
            self.functions += &format!(
                "{} {{\nuint own[2] = {{ a, in[a & 255] }};\nouter[depth & 1] += a;\nif (depth <= 0) return a;\n{steps}\n}}\n",
                head(first + index)
            );
        }
        let level = self.any_level();
        let (depth, meeting) = (self.index(level, 6), self.meeting());
        format!(
            "{{\nuint pair[2] = {{ 1, v0 }};\nv0 = recurse{first}(in, {depth}, v0, pair);
            v0 += pair[0] * 3 + pair[1];\n{meeting}}}"
        )
    }

    pub(super) fn barriers_apart(&mut self) -> String {
        let (table, level) = (self.local_table(UINT), self.any_level().max(self.any_level()));
        // On a GPU a warp has to go to one barrier.
        let condition = if self.features.portable { "lid / 32 == 1".into() } else { self.condition(level, 0) };
        let [first, second] = [3, 5].map(|factor| {
            let (value, other) = (self.integer(UINT, Level::Varying, 0), self.index(Level::Varying, 128));
            format!("t[lid] = {value};\n{BARRIER}v0 = v0 * {factor} + t[{other} % lsize];\n")
        });
        format!("{{\n{table}if ({condition}) {{\n{first}}} else {{\n{second}}}\n{}}}", self.meeting())
    }

    /// Those that have returned count as arrived.
    pub(super) fn early_return(&mut self) -> String {
        let (table, own) = (self.zeroed(true, self.items()), self.own(UINT));
        let condition = self.random.pick(&["lid % 3 == 1", "lid > p1", "v0 & 4", "lid < 32"]);
        format!(
            "{{\n{table}if ({condition}) return;\natomic_add(t + (id - lid), v0);
            barrier(CLK_GLOBAL_MEM_FENCE);\n{own} = t[id - lid] + v0;\n}}"
        )
    }

    /// A scan, a sum or a rotation within each warp, without a barrier.
    pub(super) fn warp_steps(&mut self) -> String {
        let (ty, span) = (Int { signed: false, ..Int::random(&mut self.random) }, self.random.pick(&[8, 32, 32]));
        let (qualifier, step) = self.random.pick(&[("volatile ", IN_STEP), ("volatile ", FENCE), ("", FENCE)]);
        let (table, first) = (self.local_table(format!("{qualifier}{ty}")), self.stream(ty));
        let (condition, other) = self.random.pick(&[
            ("lane >= d", "lid - d"),
            ("lane < d && lid + d < lsize", "lid + d"),
            ("(lid ^ d) < lsize", "lid ^ d"),
        ]);
        let round = match self.random.percent(50) {
            true => format!("{ty} s = {condition} ? t[{other}] : 0;\n{step}t[lid] += s;\n{step}"),
            false => format!("if ({condition}) {{\n{ty} s = t[{other}];\n{step}t[lid] += s;\n}}\n{step}"),
        };
        let rounds =
            self.random.pick(&[format!("1; d < {span}; d *= 2"), format!("{span} / 2 >> (p1 & 1); d; d >>= 1")]);
        format!(
            "{{\n{table}int lane = lid % {span};\nt[lid] = {first};\n{step}for (int d = {rounds}) {{\n{round}}}
            v0 += (uint)t[lid - lane];\n}}"
        )
    }
}
