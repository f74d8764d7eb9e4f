//! Statements and expressions that touch memory or other work-items.
//!
//! The local `tile` has two halves, which each barrier swaps: a work-item writes its own element of one, and reads
//! any element of the other. So barriers may go anywhere without making a race.

use super::{Flow, Generator, Level, when};
use crate::case::{INPUT_BYTES, MAX_ITEMS};
use crate::markup::choice;
use crate::types::{INT, Int, LONG, UINT, ULONG, Vector};

/// Without padding, whose bytes a copy would leave undefined.
pub const RECORD: &str = "typedef struct { uint a; ushort b; uchar c[2]; ulong d; } Record;";

/// Eight elements of `sums` and of `counts` belong to each. Tickets and once-only stores come after them.
const ATOMICS: [(&str, Int); 8] = [
    ("add", UINT),
    ("sub", INT),
    ("min", INT),
    ("max", UINT),
    ("and", UINT),
    ("or", UINT),
    ("xor", UINT),
    ("max", INT),
];
pub const COUNTS: usize = 8 * ATOMICS.len() + 2;

/// Ways to give each work-item `SLOTS` elements of its own, of which `SLOT` is one.
const LAYOUTS: [&str; 9] = [
    "id * SLOTS + SLOT",
    "id * SLOTS + SLOT",
    "SLOT * total + id",
    "(total - 1 - id) * SLOTS + SLOT",
    "SLOT * 512 + (id ^ 5)",
    "SLOT * 512 + ((id + 500) & 511)",
    "SLOT * 512 + id * 37 % 512",
    "((x * ny + y) * nz + z) * SLOTS + SLOT",
    "SLOT * 600 + 3 + id",
];

#[derive(Clone, Copy)]
pub enum Element {
    Scalar(Int),
    Vector,
    Record,
}

/// How a kernel uses one output buffer.
#[derive(Clone, Copy)]
pub struct Region {
    pub element: Element,
    layout: &'static str,
    slots: usize,
}

impl Generator {
    pub fn region(&mut self) -> Region {
        let (scalar, features) = (Element::Scalar(Int::random(&mut self.random)), self.features);
        let kinds =
            [(2, scalar), (when(features.vectors, 2), Element::Vector), (when(features.records, 2), Element::Record)];
        Region {
            element: self.random.weighted(&kinds),
            layout: self.random.pick(&LAYOUTS),
            slots: self.random.pick(&[1, 1, 2, 3, 4]),
        }
    }

    /// A buffer, what it holds, and the index of one of this work-item's elements.
    fn own_element(&mut self) -> (String, Element, String) {
        let (number, level) = (self.random.below(self.regions.len()), self.any_level());
        let Region { element, layout, slots } = self.regions[number];
        let slot = if slots == 1 || self.random.percent(50) {
            self.random.below(slots).to_string()
        } else {
            self.index(level, slots)
        };
        (format!("out{number}"), element, layout.replace("SLOTS", &slots.to_string()).replace("SLOT", &slot))
    }

    pub fn input(&mut self, level: Level) -> String {
        let ty = self.random.pick(&[UINT, UINT, UINT, INT, ULONG, Int { bits: 8, ..UINT }, Int { bits: 16, ..INT }]);
        let (array, count) = (format!("((global const {ty}*)in)"), INPUT_BYTES * 8 / ty.bits as usize);
        match self.random.below(10) {
            0 => format!("table[{}]", self.index(level, 16)),
            1 | 2 => {
                let (guard, index) = self.guarded_index(level, count);
                format!("({guard} ? {array}[{index}] : 7)")
            }
            3 if self.features.records => format!("{}.{}", self.input_record(level), self.field(level)),
            4 => {
                let other = self.any_level().min(level);
                format!("({array} + {})[{}]", self.index(other, count / 2), self.index(level, count / 2))
            }
            _ => format!("{array}[{}]", self.index(level, count)),
        }
    }

    pub fn input_record(&mut self, level: Level) -> String {
        format!("((global const Record*)in)[{}]", self.index(level, INPUT_BYTES / 16))
    }

    pub fn input_vector(&mut self) -> String {
        let (ty @ Vector { element, length }, level) = (self.vector, self.any_level());
        let index = self.index(level, INPUT_BYTES / 64);
        match self.random.below(3) {
            0 => format!("((global const {ty}*)in)[{index}]"),
            1 => format!("vload{length}({index}, (global const {element}*)in)"),
            _ => format!("vload{length}(0, (global const {element}*)in + {index})"),
        }
    }

    fn field(&mut self, level: Level) -> String {
        match self.random.pick(&["a", "b", "c", "d"]) {
            "c" => format!("c[{}]", self.index(level, 2)),
            name => name.into(),
        }
    }

    fn table_index(&mut self, level: Level, length: usize) -> String {
        if self.scope.is_kernel && self.random.percent(20) {
            self.key(level, length)
        } else {
            self.index(level, length)
        }
    }

    /// An integer in memory that only this work-item touches.
    fn place(&mut self) -> String {
        let (features, level) = (self.features, self.any_level());
        let kinds = [
            (when(features.arrays, 6), 0),
            (when(features.arrays, 1), 1),
            (when(features.records, 3), 2),
            (when(features.vectors, 1), 3),
            (when(self.scope.has_tile, 3), 4),
            (when(self.scope.is_kernel, 3), 5),
            (1, 6),
        ];
        match self.random.weighted(&kinds) {
            0 => format!("a{}[{}]", self.random.below(2), self.table_index(level, self.array.1)),
            // As a subscript, g++ 12 would compute the index in only one arm of the condition.
            1 => {
                format!("(*(({} ? a0 : a1) + {}))", self.condition(level, 0), self.index(Level::Varying, self.array.1))
            }
            2 => format!("record.{}", self.field(level)),
            3 => format!("q{}[{}]", self.random.below(2), self.index(level, self.vector.length)),
            4 => "tile[phase * lsize + lid]".into(),
            5 => match self.own_element() {
                (buffer, Element::Scalar(_), index) => format!("{buffer}[{index}]"),
                (buffer, Element::Record, index) => format!("{buffer}[{index}].{}", self.field(level)),
                (buffer, Element::Vector, index) => {
                    format!(
                        "{buffer}[({index}) * {} + {}]",
                        { self.vector.length },
                        self.index(level, self.vector.length)
                    )
                }
            },
            _ => "v0".into(),
        }
    }

    pub fn readable(&mut self) -> String {
        if !self.scope.has_tile || self.random.percent(40) {
            return self.place();
        }
        let level = self.any_level();
        let index = match self.random.below(5) {
            0 => "lsize - 1 - lid".into(),
            1 => format!("min((uint)lid + {}, (uint)lsize - 1)", self.random.below(5)),
            2 => format!("(lid >= {0} ? lid - {0} : lid)", 1 << self.random.below(4)),
            _ => format!("{} % lsize", self.index(level, MAX_ITEMS as usize)),
        };
        format!("tile[(phase ^ 1) * lsize + {index}]")
    }

    pub fn write(&mut self, _: &Flow) -> String {
        let (ty, level) = (Int::random(&mut self.random), self.any_level());
        format!("{} {} {};", self.place(), self.random.pick(&["=", "=", "^="]), self.value(ty, level))
    }

    pub fn output(&mut self, _: &Flow) -> String {
        let level = self.any_level().max(self.any_level());
        match self.own_element() {
            (buffer, Element::Scalar(ty), index) => format!("{buffer}[{index}] = {};", self.value(ty, level)),
            (buffer, Element::Vector, index) => {
                format!("vstore{}({}, {index}, {buffer});", { self.vector.length }, self.vector(1))
            }
            (buffer, Element::Record, index) => format!("{buffer}[{index}] = record;"),
        }
    }

    /// A store to one address by one work-item.
    pub fn lone_output(&mut self, _: &Flow) -> String {
        let writer = self.random.0.u64(..self.setup.global.iter().product::<u64>());
        format!("if (id == {writer}) sums[{}] = {};", COUNTS + self.fresh_number(), self.value(UINT, Level::Varying))
    }

    pub fn copy(&mut self, _: &Flow) -> String {
        let (level, (element, length)) = (self.any_level(), self.array);
        match self.random.below(3) {
            _ if !self.features.arrays => format!("record = {};", self.input_record(level)),
            0 if self.features.records => format!("record = {};", self.input_record(level)),
            1 => format!(
                "for (int n = 0; n < {}; n++) a0[n] = {};",
                self.index(level, length + 1),
                self.random.pick(&["0", "a1[n]"])
            ),
            _ => format!(
                "for (int n = 1; n < {length}; n++) a1[n - 1] = a1[n];\na1[{}] = {};",
                length - 1,
                self.value(element, level)
            ),
        }
    }

    /// Walks a pointer through the input.
    pub fn walk(&mut self, _: &Flow) -> String {
        let (levels, stride) = ([(); 2].map(|()| self.any_level()), self.random.pick(&[1, 1, 2, 40]));
        let (start, count) = (self.index(levels[0], INPUT_BYTES / 8), self.index(levels[1], 7));
        format!(
            "for (global const uint *p = in + {start}, *end = p + {count} * {stride}; p < end; p += {stride}) v0 = v0 * 3 + *p;"
        )
    }

    /// Goes through a pointer that may be in any of several spaces.
    pub fn generic(&mut self, _: &Flow) -> String {
        let (level, own) = (self.any_level(), format!("(uint*)&results[{} + id]", 15 * MAX_ITEMS));
        let (condition, value) = (self.condition(level, 0), self.value(UINT, Level::Varying));
        format!("{{\nuint* p = {condition} ? (uint*)&v0 : {own};\n*p += {value} + (to_global(p) != 0);\n}}")
    }

    pub fn barrier(&mut self, _: &Flow) -> String {
        let write = format!("tile[phase * lsize + lid] = {};\n", self.value(self.tile, Level::Varying));
        format!("{}barrier(CLK_LOCAL_MEM_FENCE);\nphase ^= 1;", if self.random.percent(70) { &write } else { "" })
    }

    pub fn atomic(&mut self, _: &Flow) -> String {
        let (space, array) =
            if self.scope.has_counts && self.random.percent(50) { ("local", "counts") } else { ("global", "sums") };
        let (row, levels) = (self.random.below(ATOMICS.len()), [(); 2].map(|()| self.any_level()));
        let ((name, ty), index) = (ATOMICS[row], self.index(levels[0], 8));
        let value = self.value(ty, levels[1]);
        match self.random.below(8) {
            // Whatever the order, the same tickets are handed out.
            0 | 1 => format!(
                "{{\nuint ticket = atomic_add(&{array}[{}], 3);\natomic_add(&{array}[{}], ticket * ticket);\n}}",
                COUNTS - 2,
                COUNTS - 1
            ),
            2 => format!(
                "{{\n{space} uint* p = &{array}[{index}];\nuint add = {value}, old, seen = 0;
                do old = seen; while ((seen = atomic_cmpxchg(p, old, old + add)) != old);\n}}"
            ),
            _ => format!("atomic_{name}(({space} {ty}*){array} + {} + {index}, {value});", 8 * row),
        }
    }

    /// The whole group must be here. Which work-items meet in divergent code depends on the platform, so such calls
    /// stand only in the plainest branches and loops, behind which everyone waits.
    pub fn sub_group(&mut self, _: &Flow) -> String {
        if self.random.percent(55) {
            return self.collective(true);
        }
        let (level, first) = (self.any_level().max(self.any_level()), self.collective(false));
        let divergent = match self.random.below(4) {
            0 => format!("for (int n = {}; n > 0; n--) {{\n{first}\n}}", self.index(level, 4)),
            1 => {
                let conditions = [(); 2].map(|()| self.condition(level, 0));
                let second = self.collective(false);
                format!("if ({}) {{\n{first}\nif ({}) {{\n{second}\n}}\n}}", conditions[0], conditions[1])
            }
            _ => format!("if ({}) {{\n{first}\n}}", self.condition(level, 0)),
        };
        format!("{divergent}\nsub_group_barrier(CLK_LOCAL_MEM_FENCE);")
    }

    /// Apart from the group, the result shows which work-items are active.
    pub fn collective(&mut self, together: bool) -> String {
        let (ty, level) = (self.random.pick(&[INT, UINT, UINT, LONG, ULONG]), self.any_level().max(self.any_level()));
        let (value, condition) = (self.value(ty, level), self.condition(level, 0));
        let kind = self.random.pick(&["reduce", "reduce", "scan_inclusive", "scan_exclusive"]);
        let vote = self.random.pick(&["any", "all"]);
        let call = match (together, self.random.below(6)) {
            (true, 0) => format!("sub_group_{vote}({condition}) != 0"),
            (true, 1) => {
                format!("sub_group_broadcast({value}, {} % get_sub_group_size())", self.index(Level::Uniform, 64))
            }
            (true, 2) => {
                format!("sub_group_shuffle({value}, {} % get_sub_group_size())", self.index(Level::Varying, 64))
            }
            (true, 3) => format!("work_group_{kind}_{}({value})", self.random.pick(&["add", "min", "max"])),
            (true, _) => format!("sub_group_{kind}_{}({value})", self.random.pick(&["add", "min", "max"])),
            (_, 0) => format!("sub_group_non_uniform_{vote}({condition}) != 0"),
            (_, 1) => format!("sub_group_ballot({condition}).x"),
            (_, 2) => format!("sub_group_broadcast_first({value}) + sub_group_elect()"),
            _ => format!("sub_group_non_uniform_{kind}_{}({value})", self.random.pick(&["add", "mul", "max", "xor"])),
        };
        format!("v0 = v0 * 5 + (uint)({});", choice(call, 1))
    }
}
