//! Expressions without effects. Each has exactly the type that was asked for.

use super::{Generator, Level, when};
use crate::edges;
use crate::markup::choice;
use crate::types::{INT, Int, UINT, Vector};

type Form = fn(&mut Generator, Int, Level, u32) -> String;

pub const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

impl Generator {
    pub fn constant(&mut self, ty: Int) -> String {
        let value = match self.random.below(8) {
            0..3 => edges::integer(&mut self.random.0, ty.bits).into(),
            3 | 4 => self.random.0.u64(..).into(),
            _ => self.random.0.i128(0..12),
        };
        ty.literal(value)
    }

    pub fn variable(&mut self, ty: Int, level: Level) -> String {
        let allowed: Vec<_> = self.scope.variables.iter().filter(|variable| variable.2 <= level).collect();
        if allowed.is_empty() {
            return self.constant(ty);
        }
        let (first, second) = (self.random.pick(&allowed), self.random.pick(&allowed));
        let (name, declared, _) = if first.2 >= second.2 { first } else { second };
        if *declared == ty { name.clone() } else { format!("({ty}){name}") }
    }

    /// Of a random depth.
    pub fn value(&mut self, ty: Int, level: Level) -> String {
        let depth = self.random.pick(&[0, 0, 1, 1, 1, 1, 2, 2, 3]);
        self.integer(ty, level, depth)
    }

    pub fn integer(&mut self, ty: Int, level: Level, depth: u32) -> String {
        let (features, inner) = (self.features, depth > 0);
        let objects = self.scope.has_objects && level == Level::Varying;
        let forms: [(u32, Form); 15] = [
            (8, |this, ty, level, _| this.variable(ty, level)),
            (2, |this, ty, _, _| this.constant(ty)),
            (2, |this, ty, level, depth| format!("({ty}){}", this.bounded(level, depth.min(1)).text)),
            (3, |this, ty, level, _| format!("({ty}){}", this.input(level))),
            (when(objects, 4), |this, ty, _, _| format!("({ty}){}", this.readable())),
            (when(inner, 20), Self::arithmetic),
            (when(inner, 4), Self::shift),
            (when(inner, 3), Self::division),
            (when(inner, 3), |this, ty, level, depth| {
                let narrow = this.narrow(ty);
                let [a, b] = narrow.sources.map(|source| this.integer(source, level, depth - 1));
                narrow.spell(&a, &b)
            }),
            (when(inner, 6), Self::built_in),
            (when(inner, 3), |this, ty, level, depth| {
                let [yes, no] = this.operands(ty, level, depth);
                format!("({ty})({} ? {yes} : {no})", this.condition(level, depth - 1))
            }),
            (when(inner, 3), |this, ty, level, depth| {
                let from = Int::random(&mut this.random);
                let convert = this.random.pick(&[format!("({ty})"), format!("convert_{ty}_sat")]);
                format!("{convert}({})", this.integer(from, level, depth - 1))
            }),
            (when(inner, 1), |this, ty, level, depth| format!("({ty}){}", this.condition(level, depth - 1))),
            (when(inner && objects && features.reals, 4), |this, ty, _, depth| {
                format!("convert_{ty}_sat{}({})", this.random.pick(&["", "_rte", "_rtn"]), this.real(depth - 1))
            }),
            (when(inner && objects && features.vectors, 4), |this, ty, _, depth| {
                format!("({ty})({}).s{:x}", this.vector(depth - 1), this.random.below(this.vector.length))
            }),
        ];
        let text = self.random.weighted(&forms)(self, ty, level, depth);
        choice(text, ty.literal(1))
    }

    /// The first is at the level asked for, and the others may be steadier.
    fn operands<const N: usize>(&mut self, ty: Int, level: Level, depth: u32) -> [String; N] {
        std::array::from_fn(|index| {
            let level = if index == 0 { level } else { self.any_level().min(level) };
            self.integer(ty, level, depth - 1)
        })
    }

    fn arithmetic(&mut self, ty: Int, level: Level, depth: u32) -> String {
        let mut operands: [_; 2] = self.operands(ty, level, depth);
        self.random.0.shuffle(&mut operands);
        let ([a, b], operator) = (operands, self.random.pick(&["+", "+", "+", "-", "-", "*", "*", "^", "^", "&", "|"]));
        if ty == ty.wrapping() {
            format!("({a} {operator} {b})")
        } else {
            format!("({ty})(({}){a} {operator} {b})", ty.wrapping())
        }
    }

    /// OpenCL C takes the amount modulo the width.
    fn shift(&mut self, ty: Int, level: Level, depth: u32) -> String {
        let [a, b] = self.operands(ty, level, depth);
        let amount = if self.random.percent(60) { self.random.0.u32(1..ty.bits).to_string() } else { b };
        if self.random.percent(50) {
            format!("({ty})({a} >> {amount})")
        } else {
            format!("({ty})(({}){a} << {amount})", ty.wrapping())
        }
    }

    fn division(&mut self, ty: Int, level: Level, depth: u32) -> String {
        let ([a, b], operator) = (self.operands(ty, level, depth), self.random.pick(&["/", "%"]));
        match self.random.below(3) {
            0 => format!("({ty})({a} {operator} {})", ty.literal(self.random.pick(&[2, 3, 7, 16, 100, -5]))),
            1 => format!("({ty})({a} {operator} ({ty})(({b} & ~3) | 2))"),
            _ => {
                let divisor = self.variable(ty, level);
                format!("({ty})({divisor} > 0 ? {a} {operator} {divisor} : 0)")
            }
        }
    }

    fn built_in(&mut self, ty: Int, level: Level, depth: u32) -> String {
        const UNARY: [&str; 4] = ["abs", "clz", "popcount", "ctz"];
        const BINARY: [&str; 11] =
            ["min", "max", "min", "max", "add_sat", "sub_sat", "mul_hi", "rotate", "hadd", "rhadd", "abs_diff"];
        let [a, b] = self.operands(ty, level, depth);
        match self.random.below(5) {
            0 if ty.signed && self.features.portable => format!("({ty})abs(({ty})({a} | 1))"),
            0 => {
                format!("({ty}){}({a})", self.random.pick(&UNARY[..UNARY.len() - usize::from(self.features.portable)]))
            }
            1 if self.random.percent(50) => format!("clamp({a}, {}, {})", ty.literal(3), ty.literal(90)),
            1 => format!("{}({a}, {b}, {})", self.random.pick(&["bitselect", "mad_hi"]), self.variable(ty, level)),
            _ => format!("({ty}){}({a}, {b})", self.random.pick(&BINARY[..BINARY.len() - usize::from(ty.signed)])),
        }
    }

    pub fn condition(&mut self, level: Level, depth: u32) -> String {
        let has_reals = self.features.reals && self.scope.has_objects && level == Level::Varying;
        let (ty, comparison) = (Int::random(&mut self.random), self.random.pick(&COMPARISONS));
        let text = match self.random.below(10) {
            0 | 1 if depth > 0 => {
                let other = self.any_level().min(level);
                let mut both = [self.condition(level, depth - 1), self.condition(other, depth - 1)];
                self.random.0.shuffle(&mut both);
                format!("({} {} {})", both[0], self.random.pick(&["&&", "||"]), both[1])
            }
            2 if has_reals => format!("({} {comparison} {})", self.real(depth), self.real(0)),
            3 => format!("({} {comparison} {})", self.integer(ty, level, depth), self.integer(ty, level, 0)),
            4..=6 => format!("(({} & {}) != 0)", self.integer(UINT, level, depth), self.random.pick(&[1, 2, 3, 4, 9])),
            _ => self.threshold(level),
        };
        choice(choice(text, 1), 0)
    }

    /// Leaves are below 2^15, so two levels of products stay finite.
    pub fn real(&mut self, depth: u32) -> String {
        let (ty, depth) = (self.real, depth.min(2));
        let text = if depth == 0 {
            match self.random.below(4) {
                0 => format!("({ty}){:?}f", self.random.0.i16(-300..300) as f32 / 10.0),
                1 => format!("({ty})(short){}", self.variable(INT, Level::Varying)),
                _ => format!("r{}", self.random.below(2)),
            }
        } else {
            let [a, b, c] = [(); 3].map(|()| self.real(depth - 1));
            match self.random.below(10) {
                0 => format!("({a} / (fabs({b}) + 1))"),
                1 => format!("sqrt(fabs({a}))"),
                2 => format!("fma({a}, {b}, {c})"),
                3 => format!("{}({a}, {b})", self.random.pick(&["fmin", "fmax"])),
                4 => format!("{}({a})", self.random.pick(&["floor", "ceil", "rint", "trunc", "round", "-"])),
                _ => format!("({a} {} {b})", self.random.pick(&["+", "-", "*"])),
            }
        };
        choice(text, format!("({ty})1"))
    }

    pub fn swizzle(&mut self, length: usize) -> String {
        (0..length).map(|_| format!("{:x}", self.random.below(length))).collect()
    }

    pub fn vector(&mut self, depth: u32) -> String {
        let ty @ Vector { element, length } = self.vector;
        let text = match self.random.below(if depth == 0 { 4 } else { 12 }) {
            0 => format!("({ty})({})", self.integer(element, Level::Varying, 0)),
            1 => self.input_vector(),
            2 | 3 => format!("q{}", self.random.below(2)),
            form => {
                let [a, b] = [(); 2].map(|()| self.vector(depth - 1));
                match form {
                    4 => format!("({a}).s{}", self.swizzle(length)),
                    5 if length != 3 => format!("shuffle({a}, {b})"),
                    6 => format!("select({a}, {b}, q0 {} q1)", self.random.pick(&COMPARISONS)),
                    7 => format!("{}({a}, {b})", self.random.pick(&["min", "max", "add_sat", "rotate"])),
                    8 => format!("convert_{ty}(convert_{}{length}_sat({a}))", Int::random(&mut self.random)),
                    _ => format!("({a} {} {b})", self.random.pick(&["+", "-", "*", "^", ">>"])),
                }
            }
        };
        choice(text, format!("({ty})(1)"))
    }
}
