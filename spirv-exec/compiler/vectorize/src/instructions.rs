//! Common LLVM instructions, folded where an operand is a trivial constant.

use crate::asm::{Asm, List, Ty, Val, ins, put};
use softwarp_ir::Type;

impl Asm {
    pub fn binary(&mut self, op: &str, a: Val, b: Val) -> Val {
        ins!(self, a.ty, "{op} {a}, {b:#}")
    }

    pub fn add(&mut self, a: Val, b: Val) -> Val {
        match (a.as_constant(), b.as_constant()) {
            (Some(x), Some(y)) => a.ty.constant(x.wrapping_add(y)),
            (Some(0), _) => b,
            (_, Some(0)) => a,
            _ => self.binary("add", a, b),
        }
    }

    pub fn add_constant(&mut self, a: Val, b: i64) -> Val {
        self.add(a, a.ty.constant(b))
    }

    pub fn scale(&mut self, a: Val, factor: i64) -> Val {
        match a.as_constant() {
            Some(x) => a.ty.constant(x.wrapping_mul(factor)),
            None if factor == 1 => a,
            None => self.binary("mul", a, a.ty.constant(factor)),
        }
    }

    /// `a * b + c`
    pub fn multiply_add(&mut self, a: Val, b: Val, c: Val) -> Val {
        let product = if a.is_zero() { a } else { self.binary("mul", a, b) };
        self.add(product, c)
    }

    pub fn and(&mut self, a: Val, b: Val) -> Val {
        match () {
            _ if a.is_ones() || b.is_zero() => b,
            _ if b.is_ones() || a.is_zero() || a == b => a,
            _ => self.binary("and", a, b),
        }
    }

    pub fn or(&mut self, a: Val, b: Val) -> Val {
        match () {
            _ if a.is_zero() || b.is_ones() => b,
            _ if b.is_zero() || a.is_ones() || a == b => a,
            _ => self.binary("or", a, b),
        }
    }

    pub fn not(&mut self, a: Val) -> Val {
        self.binary("xor", a, a.ty.constant(-1))
    }

    pub fn compare(&mut self, predicate: &str, a: Val, b: Val) -> Val {
        ins!(self, a.ty.of(Type::Bool), "icmp {predicate} {a}, {b:#}")
    }

    pub fn is_nonzero(&mut self, a: Val) -> Val {
        self.compare("ne", a, a.ty.constant(0))
    }

    pub fn select(&mut self, condition: Val, yes: Val, no: Val) -> Val {
        if condition.is_ones() { yes } else { ins!(self, yes.ty, "select {condition}, {yes}, {no}") }
    }

    pub fn freeze(&mut self, a: Val) -> Val {
        ins!(self, a.ty, "freeze {a}")
    }

    pub fn cast(&mut self, op: &str, a: Val, element: Type) -> Val {
        let ty = a.ty.of(element);
        if ty == a.ty { a } else { ins!(self, ty, "{op} {a} to {ty}") }
    }

    /// Truncates or extends an integer.
    pub fn resize(&mut self, a: Val, element: Type, signed: bool) -> Val {
        if let Some(value) = a.as_constant() {
            return a.ty.of(element).constant(if signed { value } else { a.ty.element.truncate(value as u64) as i64 });
        }
        let extension = if signed { "sext" } else { "zext" };
        self.cast(if element.bits() < a.ty.element.bits() { "trunc" } else { extension }, a, element)
    }

    pub fn intrinsic(&mut self, name: &str, ty: Ty, arguments: &[Val]) -> Val {
        ins!(self, ty, "call {ty} @llvm.{name}({})", List(arguments))
    }

    pub fn splat(&mut self, a: Val, lanes: u32) -> Val {
        let ty = a.ty.times(lanes);
        if let Some(value) = a.as_constant() {
            return ty.constant(value);
        }
        let first = self.insert(ty.undefined(), a, Ty::I32.constant(0));
        ins!(self, ty, "shufflevector {first}, {ty} poison, <{lanes} x i32> zeroinitializer")
    }

    pub fn insert(&mut self, vector: Val, element: Val, lane: Val) -> Val {
        ins!(self, vector.ty, "insertelement {vector}, {element}, {lane}")
    }

    pub fn extract(&mut self, vector: Val, lane: Val) -> Val {
        // LLVM may hoist this to where the lane is poison, and would then read the stack without masking it.
        let lane = if lane.as_constant().is_some() { lane } else { self.freeze(lane) };
        ins!(self, vector.ty.times(0), "extractelement {vector}, {lane}")
    }

    pub fn lane(&mut self, vector: Val, lane: u32) -> Val {
        self.extract(vector, Ty::I32.constant(lane.into()))
    }

    /// Picks elements of `a` followed by `b`.
    pub fn shuffle(&mut self, a: Val, b: Val, picks: impl Iterator<Item = u32>) -> Val {
        let picks: Vec<_> = picks.map(|pick| format!("i32 {pick}")).collect();
        let lanes = picks.len() as u32;
        ins!(self, a.ty.times(lanes), "shufflevector {a}, {b}, <{lanes} x i32> <{}>", List(&picks))
    }

    pub fn permute(&mut self, a: Val, picks: impl Iterator<Item = u32>) -> Val {
        self.shuffle(a, a.ty.undefined(), picks)
    }

    /// Joins vectors of one type; a count that is no power of two is padded to one.
    pub fn concatenate(&mut self, parts: &[Val]) -> Val {
        if let [only] = parts {
            return *only;
        }
        let join = |pair: &[Val]| {
            let second = pair.get(1).copied().unwrap_or(pair[0].ty.undefined());
            match pair[0].as_constant() {
                Some(value) if second == pair[0] => second.ty.times(2 * second.ty.lanes).constant(value),
                _ => self.shuffle(pair[0], second, 0..2 * second.ty.lanes),
            }
        };
        let halves: Vec<_> = parts.chunks(2).map(join).collect();
        self.concatenate(&halves)
    }

    /// A pointer from an address held as an integer.
    pub fn pointer(&mut self, address: Val) -> Val {
        self.cast("inttoptr", address, Type::Ptr)
    }

    pub fn pointer_plus(&mut self, pointer: Val, bytes: u64) -> Val {
        if bytes == 0 { pointer } else { ins!(self, Ty::PTR, "getelementptr i8, {pointer}, i64 {bytes}") }
    }

    pub fn load(&mut self, ty: Ty, pointer: Val, align: u32) -> Val {
        ins!(self, ty, "load {ty}, {pointer}, align {align}")
    }

    pub fn store(&mut self, value: Val, pointer: Val, align: u32) {
        put!(self, "store {value}, {pointer}, align {align}");
    }

    /// Reads a word of a structure that the engine made.
    pub fn field(&mut self, ty: Ty, structure: Val, offset: usize) -> Val {
        let pointer = self.pointer_plus(structure, offset as u64);
        self.load(ty, pointer, 8)
    }
}
