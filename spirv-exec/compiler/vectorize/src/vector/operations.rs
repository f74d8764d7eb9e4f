//! A constructor for each operation on values and memory. Each works out the type of its result, and folds trivial
//! constants, so that callers can tell which conditions always hold.

use super::{Builder, Cast, Element, Instruction, Intrinsic, Manner, Opcode, Operand, Promise, Ty};
use softwarp_ir::Predicate;

impl Builder<'_> {
    pub fn binary(&self, opcode: Opcode, a: Operand, b: Operand) -> Operand {
        self.binary_with(opcode, Promise::None, a, b)
    }

    pub fn binary_with(&self, opcode: Opcode, promise: Promise, a: Operand, b: Operand) -> Operand {
        assert_eq!(a.ty, b.ty);
        self.value(a.ty, Instruction::Binary(opcode, promise, a, b))
    }

    pub fn binary_constant(&self, opcode: Opcode, a: Operand, b: impl Into<i64>) -> Operand {
        self.binary(opcode, a, a.ty.constant(b.into()))
    }

    pub fn add(&self, a: Operand, b: Operand) -> Operand {
        match (a.as_constant(), b.as_constant()) {
            (Some(x), Some(y)) => a.ty.constant(x.wrapping_add(y)),
            (Some(0), _) => b,
            (_, Some(0)) => a,
            _ => self.binary(Opcode::Add, a, b),
        }
    }

    pub fn add_constant(&self, a: Operand, b: i64) -> Operand {
        self.add(a, a.ty.constant(b))
    }

    pub fn subtract(&self, a: Operand, b: Operand) -> Operand {
        if a == b { a.ty.constant(0) } else { self.binary(Opcode::Sub, a, b) }
    }

    pub fn multiply(&self, a: Operand, b: Operand) -> Operand {
        match (a.as_constant(), b.as_constant()) {
            (Some(x), Some(y)) => a.ty.constant(x.wrapping_mul(y)),
            (Some(0), _) | (_, Some(1)) => a,
            (_, Some(0)) => b,
            _ => self.binary(Opcode::Mul, a, b),
        }
    }

    pub fn scale(&self, a: Operand, factor: i64) -> Operand {
        self.multiply(a, a.ty.constant(factor))
    }

    pub fn and(&self, a: Operand, b: Operand) -> Operand {
        if a.is_ones() || b.is_zero() {
            b
        } else if b.is_ones() || a.is_zero() || a == b {
            a
        } else {
            self.binary(Opcode::And, a, b)
        }
    }

    pub fn and_constant(&self, a: Operand, bits: impl Into<i64>) -> Operand {
        self.and(a, a.ty.constant(bits.into()))
    }

    pub fn or(&self, a: Operand, b: Operand) -> Operand {
        if a.is_zero() || b.is_ones() {
            b
        } else if b.is_zero() || a.is_ones() || a == b {
            a
        } else {
            self.binary(Opcode::Or, a, b)
        }
    }

    pub fn not(&self, a: Operand) -> Operand {
        self.binary_constant(Opcode::Xor, a, -1)
    }

    pub fn compare(&self, predicate: Predicate, a: Operand, b: Operand) -> Operand {
        assert_eq!(a.ty, b.ty);
        self.value(a.ty.of(Element::BOOL), Instruction::Compare(predicate, a, b))
    }

    pub fn compare_constant(&self, predicate: Predicate, a: Operand, b: impl Into<i64>) -> Operand {
        self.compare(predicate, a, a.ty.constant(b.into()))
    }

    pub fn select(&self, condition: Operand, yes: Operand, no: Operand) -> Operand {
        assert_eq!((condition.ty.element, yes.ty), (Element::BOOL, no.ty));
        if condition.is_ones() { yes } else { self.value(yes.ty, Instruction::Select(condition, yes, no)) }
    }

    pub fn freeze(&self, a: Operand) -> Operand {
        self.value(a.ty, Instruction::Freeze(a))
    }

    pub fn cast(&self, cast: Cast, a: Operand, element: Element) -> Operand {
        if a.ty.element == element { a } else { self.value(a.ty.of(element), Instruction::Cast(cast, a)) }
    }

    /// The same bits as another type, which may have another number of lanes.
    pub fn reinterpret(&self, a: Operand, ty: Ty) -> Operand {
        if a.ty == ty { a } else { self.value(ty, Instruction::Cast(Cast::Bitcast, a)) }
    }

    /// Truncates or extends an integer.
    pub fn resize(&self, a: Operand, element: Element, signed: bool) -> Operand {
        let bits = a.ty.element.bits();
        match a.as_constant() {
            Some(value) if signed || element.bits() <= bits => a.ty.of(element).constant(value),
            Some(value) if bits < 64 => a.ty.of(element).constant(value & !(-1 << bits)),
            _ if element.bits() < bits => self.cast(Cast::Trunc, a, element),
            _ => self.cast(if signed { Cast::SExt } else { Cast::ZExt }, a, element),
        }
    }

    pub fn resize_signed(&self, a: Operand, element: Element) -> Operand {
        self.resize(a, element, true)
    }

    pub fn resize_unsigned(&self, a: Operand, element: Element) -> Operand {
        self.resize(a, element, false)
    }

    /// One whose result has the type of its first argument.
    pub fn intrinsic(&self, name: Intrinsic, arguments: &[Operand]) -> Operand {
        self.intrinsic_with(name, Promise::None, arguments)
    }

    pub fn intrinsic_with(&self, name: Intrinsic, promise: Promise, arguments: &[Operand]) -> Operand {
        self.value(arguments[0].ty, Instruction::Intrinsic(name, promise, arguments.into()))
    }

    /// One without a result.
    pub fn intrinsic_effect(&self, name: Intrinsic, arguments: &[Operand]) {
        self.effect(Instruction::Intrinsic(name, Promise::None, arguments.into()));
    }

    /// From an address held as an integer.
    pub fn pointer(&self, address: Operand) -> Operand {
        self.cast(Cast::IntToPtr, address, Element::Pointer)
    }

    pub fn address(&self, pointer: Operand) -> Operand {
        self.cast(Cast::PtrToInt, pointer, Element::I64)
    }

    /// `base + index * scale` bytes, where `index` is signed and may be a vector.
    pub fn index(&self, base: Operand, index: Operand, scale: u64) -> Operand {
        assert_eq!(base.ty, Ty::POINTER);
        self.value(index.ty.of(Element::Pointer), Instruction::Index { base, index, scale })
    }

    pub fn pointer_plus(&self, pointer: Operand, bytes: u64) -> Operand {
        if bytes == 0 { pointer } else { self.index(pointer, Operand::word(bytes as i64), 1) }
    }

    pub fn load(&self, ty: Ty, pointer: Operand, align: u32) -> Operand {
        self.load_as(Manner::Plain, ty, pointer, align)
    }

    pub fn load_as(&self, manner: Manner, ty: Ty, pointer: Operand, align: u32) -> Operand {
        assert_eq!(pointer.ty, Ty::POINTER);
        self.value(ty, Instruction::Load { pointer, align: Some(align), manner })
    }

    /// A gather, if `pointer` is a vector.
    pub fn masked_load(&self, element: Element, pointer: Operand, align: u32, mask: Operand) -> Operand {
        self.value(mask.ty.of(element), Instruction::MaskedLoad { pointer, align, truths: self.truths(mask) })
    }

    pub fn store(&self, value: Operand, pointer: Operand, align: u32) {
        self.store_as(Manner::Plain, value, pointer, align);
    }

    pub fn store_as(&self, manner: Manner, value: Operand, pointer: Operand, align: u32) {
        assert_eq!(pointer.ty, Ty::POINTER);
        self.effect(Instruction::Store { value, pointer, align: Some(align), manner });
    }

    /// Reads a word of a structure that the engine made.
    pub fn field(&self, ty: Ty, structure: Operand, offset: usize) -> Operand {
        self.load(ty, self.pointer_plus(structure, offset as u64), 8)
    }

    pub fn fill_with_zeros(&self, pointer: Operand, bytes: i64) {
        self.intrinsic_effect(Intrinsic::Memset, &[pointer, Ty::I8.constant(0), Operand::word(bytes), Operand::FALSE]);
    }
}
