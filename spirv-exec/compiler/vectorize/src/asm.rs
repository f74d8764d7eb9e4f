//! Writes one function of LLVM assembly.

use softwarp_ir::Type;
use std::fmt::{self, Display, Write};

/// An LLVM type. `Ptr` is LLVM's `ptr`; the kernel's own pointers are held as `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub element: Type,
    /// 0 for a scalar.
    pub lanes: u32,
}

impl Ty {
    pub const BOOL: Self = Self::scalar(Type::Bool);
    pub const I32: Self = Self::scalar(Type::I32);
    pub const I64: Self = Self::scalar(Type::I64);
    pub const PTR: Self = Self::scalar(Type::Ptr);

    pub const fn scalar(element: Type) -> Self {
        Self { element, lanes: 0 }
    }

    /// The scalar that holds a value of the kernel.
    pub fn holding(ty: Type) -> Self {
        Self::scalar(if ty == Type::Ptr { Type::I64 } else { ty })
    }

    pub fn times(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    pub fn of(self, element: Type) -> Self {
        Self { element, ..self }
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.element.bytes() * self.lanes.max(1))
    }

    pub fn constant(self, value: i64) -> Val {
        Val { ty: self, form: Form::Constant(self.element.truncate(value as u64)) }
    }

    /// The vector 0, `step`, 2 * `step`...
    pub fn ramp(self, step: i64) -> Val {
        Val { ty: self, form: Form::Ramp(step) }
    }

    pub fn undefined(self) -> Val {
        Val { ty: self, form: Form::Undefined }
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let element = match self.element {
            Type::Void => "void",
            Type::Bool => "i1",
            Type::I8 => "i8",
            Type::I16 => "i16",
            Type::I32 => "i32",
            Type::I64 => "i64",
            Type::F16 => "half",
            Type::F32 => "float",
            Type::F64 => "double",
            Type::Ptr => "ptr",
        };
        if self.lanes == 0 { f.write_str(element) } else { write!(f, "<{} x {element}>", self.lanes) }
    }
}

/// An operand. `{}` prints it with its type, and `{:#}` without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Val {
    pub ty: Ty,
    form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Register(u32),
    /// The bits of every element.
    Constant(u64),
    Ramp(i64),
    Undefined,
}

impl Val {
    pub const TRUE: Self = Self { ty: Ty::BOOL, form: Form::Constant(1) };

    pub fn as_constant(self) -> Option<i64> {
        if let Form::Constant(bits) = self.form { Some(self.ty.element.sign_extend(bits)) } else { None }
    }

    pub fn is_ones(self) -> bool {
        self.as_constant() == Some(-1)
    }

    pub fn is_zero(self) -> bool {
        self.as_constant() == Some(0)
    }
}

impl Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !f.alternate() {
            write!(f, "{} ", self.ty)?;
        }
        let (scalar, element) = (self.ty.times(0), self.ty.element);
        match self.form {
            Form::Register(number) => write!(f, "%v{number}"),
            Form::Undefined => f.write_str("undef"),
            Form::Ramp(step) => {
                write!(f, "<{}>", List((0..self.ty.lanes).map(|lane| scalar.constant(step.wrapping_mul(lane.into())))))
            }
            Form::Constant(0) => f.write_str("zeroinitializer"),
            form @ Form::Constant(_) if self.ty.lanes > 0 => write!(f, "splat ({})", Val { ty: scalar, form }),
            Form::Constant(bits) if element.is_float() => {
                write!(f, "bitcast (i{} {} to {scalar})", element.bits(), element.sign_extend(bits))
            }
            Form::Constant(bits) => write!(f, "{}", element.sign_extend(bits)),
        }
    }
}

/// Prints items with commas between them.
pub struct List<I>(pub I);

impl<I: Clone + IntoIterator<Item: Display>> Display for List<I> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let separators = std::iter::once("").chain(std::iter::repeat(", "));
        separators.zip(self.0.clone()).try_for_each(|(separator, item)| write!(f, "{separator}{item}"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Label(u32);

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "%b{}", self.0)
    }
}

/// A stack slot that LLVM turns into a register.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub address: Val,
    pub ty: Ty,
}

#[derive(Default)]
pub struct Asm {
    allocas: String,
    body: String,
    names: u32,
    pub block: Label,
}

/// Writes an instruction that has a result: `ins!(asm, type, "format", ...)`.
macro_rules! ins {
    ($asm:expr, $ty:expr, $($format:tt)*) => { $asm.assign($ty, format_args!($($format)*)) };
}

/// Writes an instruction without a result.
macro_rules! put {
    ($asm:expr, $($format:tt)*) => { $asm.line(format_args!($($format)*)) };
}

pub(crate) use {ins, put};

impl Asm {
    pub fn register(&mut self, ty: Ty) -> Val {
        self.names += 1;
        Val { ty, form: Form::Register(self.names) }
    }

    pub fn label(&mut self) -> Label {
        self.names += 1;
        Label(self.names)
    }

    pub fn line(&mut self, text: fmt::Arguments) {
        writeln!(self.body, "  {text}").expect("a string takes anything");
    }

    pub fn assign(&mut self, ty: Ty, text: fmt::Arguments) -> Val {
        let result = self.register(ty);
        put!(self, "{result:#} = {text}");
        result
    }

    pub fn start(&mut self, label: Label) {
        self.block = label;
        self.body += &format!("b{}:\n", label.0);
    }

    pub fn jump(&mut self, target: Label) {
        put!(self, "br label {target}");
    }

    /// Ends this block by going on in a new one.
    pub fn fall_into(&mut self, label: Label) {
        self.jump(label);
        self.start(label);
    }

    pub fn branch(&mut self, condition: Val, yes: Label, no: Label) {
        put!(self, "br {condition}, label {yes}, label {no}");
    }

    pub fn branch_likely(&mut self, condition: Val, yes: Label, no: Label) {
        put!(self, "br {condition}, label {yes}, label {no}, !prof !0");
    }

    pub fn cell(&mut self, ty: Ty) -> Cell {
        let address = self.register(Ty::PTR);
        self.allocas += &format!("  {address:#} = alloca {ty}\n");
        Cell { address, ty }
    }

    /// Gives `address` this many bytes of stack.
    pub fn reserve(&mut self, address: Val, bytes: u64) {
        self.allocas += &format!("  {address:#} = alloca [{bytes} x i8], align 64\n");
    }

    pub fn get(&mut self, cell: Cell) -> Val {
        ins!(self, cell.ty, "load {}, {}", cell.ty, cell.address)
    }

    pub fn set(&mut self, cell: Cell, value: Val) {
        put!(self, "store {value}, {}", cell.address);
    }

    pub fn finish(self, header: fmt::Arguments) -> String {
        format!(
            "define {header} nounwind \"min-legal-vector-width\"=\"512\" {{\nb0:\n{}{}}}\n",
            self.allocas, self.body
        )
    }

    /// The metadata that instructions refer to.
    pub const METADATA: &str = "!0 = !{!\"branch_weights\", i32 100, i32 1}\n";
}
