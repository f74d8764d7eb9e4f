//! Types and operands.

use softwarp_ir::{Type, VariableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// Of this many bits.
    Int(u32),
    Half,
    Float,
    Double,
    Pointer,
}

impl Element {
    pub const BOOL: Self = Self::Int(1);
    pub const I8: Self = Self::Int(8);
    pub const I16: Self = Self::Int(16);
    pub const I32: Self = Self::Int(32);
    pub const I64: Self = Self::Int(64);

    /// What holds a value of the kernel. Its pointers are integers, so that LLVM draws no conclusions from them.
    pub fn holding(ty: Type) -> Self {
        match ty {
            Type::F16 => Self::Half,
            Type::F32 => Self::Float,
            Type::F64 => Self::Double,
            _ => Self::Int(ty.bits()),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Half => 16,
            Self::Float => 32,
            Self::Double | Self::Pointer => 64,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub element: Element,
    /// 0 for a scalar.
    pub lanes: u32,
}

impl Ty {
    pub const BOOL: Self = Self::scalar(Element::BOOL);
    pub const I8: Self = Self::scalar(Element::I8);
    pub const I32: Self = Self::scalar(Element::I32);
    pub const I64: Self = Self::scalar(Element::I64);
    pub const POINTER: Self = Self::scalar(Element::Pointer);

    pub const fn scalar(element: Element) -> Self {
        Self { element, lanes: 0 }
    }

    pub fn holding(ty: Type) -> Self {
        Self::scalar(Element::holding(ty))
    }

    pub fn is_scalar(self) -> bool {
        self.lanes == 0
    }

    pub fn times(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    pub fn of(self, element: Element) -> Self {
        Self { element, ..self }
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.element.bytes() * self.lanes.max(1))
    }

    /// Every element has these bits.
    pub fn constant(self, bits: i64) -> Operand {
        let unused = 64_u32.saturating_sub(self.element.bits());
        Operand { ty: self, source: Source::Constant(bits << unused >> unused) }
    }

    /// The vector 0, `step`, 2 * `step`...
    pub fn ramp(self, step: i64) -> Operand {
        Operand { ty: self, source: if step == 0 { Source::Constant(0) } else { Source::Ramp(step) } }
    }

    pub fn undefined(self) -> Operand {
        Operand { ty: self, source: Source::Undefined }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub ty: Ty,
    pub(super) source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Register(u32),
    /// Sign-extended.
    Constant(i64),
    Ramp(i64),
    Table(VariableId),
    Undefined,
}

impl Operand {
    pub const TRUE: Self = Self { ty: Ty::BOOL, source: Source::Constant(-1) };
    pub const FALSE: Self = Self { ty: Ty::BOOL, source: Source::Constant(0) };

    /// A 64-bit constant.
    pub fn word(value: impl Into<i64>) -> Self {
        Ty::I64.constant(value.into())
    }

    /// The address of one of the module's constant tables.
    pub fn table(id: VariableId) -> Self {
        Self { ty: Ty::POINTER, source: Source::Table(id) }
    }

    /// Sign-extended.
    pub fn as_constant(self) -> Option<i64> {
        if let Source::Constant(bits) = self.source { Some(bits) } else { None }
    }

    pub fn is_ones(self) -> bool {
        self.as_constant() == Some(-1)
    }

    pub fn is_zero(self) -> bool {
        self.as_constant() == Some(0)
    }
}
