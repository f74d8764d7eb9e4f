//! Writes LLVM assembly.

use super::instruction::Statement;
use super::types::Source;
use super::{Element, Function, Instruction, Label, Linkage, Manner, Module, Operand, Promise, Ty};
use softwarp_abi::launch::{ENTRY_SYMBOL, Launch};
use softwarp_ir::{BinaryOp, Order};
use std::fmt::{Display, Formatter, Result, from_fn};

/// Items with commas between them.
fn list(items: impl Clone + IntoIterator<Item: Display>) -> impl Display {
    from_fn(move |f| {
        let separators = std::iter::once("").chain(std::iter::repeat(", "));
        separators.zip(items.clone()).try_for_each(|(separator, item)| write!(f, "{separator}{item}"))
    })
}

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self.element {
            _ if !self.is_scalar() => write!(f, "<{} x {}>", self.lanes, self.times(0)),
            Element::Int(bits) => write!(f, "i{bits}"),
            Element::Half => f.write_str("half"),
            Element::Float => f.write_str("float"),
            Element::Double => f.write_str("double"),
            Element::Pointer => f.write_str("ptr"),
        }
    }
}

/// `{}` prints it with its type, and `{:#}` without.
impl Display for Operand {
    fn fmt(&self, f: &mut Formatter) -> Result {
        if !f.alternate() {
            write!(f, "{} ", self.ty)?;
        }
        let scalar = self.ty.times(0);
        match self.source {
            Source::Register(number) => write!(f, "%v{number}"),
            Source::Table(id) => write!(f, "@{id}"),
            Source::Undefined => f.write_str("undef"),
            Source::Ramp(step) => {
                let elements = (0..self.ty.lanes).map(|lane| scalar.constant(step.wrapping_mul(lane.into())));
                write!(f, "<{}>", list(elements))
            }
            Source::Constant(bits) => match scalar.element {
                Element::Int(_) if self.ty.is_scalar() => write!(f, "{bits}"),
                _ if bits == 0 => f.write_str("zeroinitializer"),
                _ if !self.ty.is_scalar() => write!(f, "splat ({})", scalar.constant(bits)),
                real => write!(f, "bitcast (i{} {bits} to {scalar})", real.bits()),
            },
        }
    }
}

impl Display for Label {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "%b{}", self.0)
    }
}

impl Display for Promise {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(match self {
            Promise::None => "",
            Promise::NoSignedWrap => " nsw",
            Promise::NoWrap => " nuw nsw",
            Promise::Approximate => " contract afn arcp nsz",
        })
    }
}

fn ordering(order: Order) -> &'static str {
    match order {
        Order::Relaxed => "monotonic",
        Order::Acquire => "acquire",
        Order::Release => "release",
        Order::AcquireRelease => "acq_rel",
        Order::Sequential => "seq_cst",
    }
}

/// The part of an order that concerns a read.
fn read_ordering(order: Order) -> &'static str {
    ordering(match order {
        Order::Release => Order::Relaxed,
        Order::AcquireRelease => Order::Acquire,
        other => other,
    })
}

/// The part of an order that concerns a write.
fn write_ordering(order: Order) -> &'static str {
    ordering(match order {
        Order::Acquire => Order::Relaxed,
        Order::AcquireRelease => Order::Release,
        other => other,
    })
}

/// A load or a store, around its `operands`.
fn access(
    f: &mut Formatter,
    (name, name_order): (&str, fn(Order) -> &'static str),
    operands: impl Display,
    align: Option<u32>,
    manner: Manner,
) -> Result {
    match manner {
        Manner::Atomic(order) => write!(f, "{name} atomic volatile {operands} {}", name_order(order)),
        Manner::Volatile => write!(f, "{name} volatile {operands}"),
        _ => write!(f, "{name} {operands}"),
    }?;
    align.iter().try_for_each(|align| write!(f, ", align {align}"))?;
    match manner {
        Manner::Invariant => f.write_str(", !invariant.load !{}"),
        Manner::Streaming => f.write_str(", !nontemporal !{i32 1}"),
        _ => Ok(()),
    }
}

fn update_name(op: Option<BinaryOp>) -> String {
    match op {
        None => "xchg".into(),
        Some(BinaryOp::SMin) => "min".into(),
        Some(BinaryOp::SMax) => "max".into(),
        Some(op) => op.to_string().replace('_', ""),
    }
}

fn tuple(types: impl Clone + Iterator<Item = Ty>) -> impl Display {
    from_fn(move |f| write!(f, "{{{}}}", list(types.clone())))
}

/// `place` is unique in the function, and names the temporaries of instructions that LLVM does with structures.
fn statement(f: &mut Formatter, statement: &Statement, place: impl Display, linkage: Linkage) -> Result {
    let results = &statement.results;
    match &statement.instruction {
        Instruction::CompareExchange { pointer, expected, new, order } => {
            let (success, failure) = (ordering(*order), read_ordering(*order));
            writeln!(f, "  %t{place} = cmpxchg volatile {pointer}, {expected}, {new} {success} {failure}")?;
            writeln!(f, "  {:#} = extractvalue {{ {}, i1 }} %t{place}, 0", results[0], new.ty)
        }
        Instruction::Call(callee, arguments) => {
            let ty = tuple(results.iter().map(|result| result.ty));
            writeln!(f, "  %t{place} = call fastcc {ty} @{callee}({})", list(arguments))?;
            let mut results = results.iter().enumerate();
            results.try_for_each(|(index, result)| writeln!(f, "  {result:#} = extractvalue {ty} %t{place}, {index}"))
        }
        Instruction::Return(values) if matches!(linkage, Linkage::Entry) => writeln!(f, "  ret {}", values[0]),
        Instruction::Return(values) => {
            let (ty, mut so_far) = (tuple(values.iter().map(|value| value.ty)), "undef".to_string());
            for (index, value) in values.iter().enumerate() {
                writeln!(f, "  %t{place}.{index} = insertvalue {ty} {so_far}, {value}, {index}")?;
                so_far = format!("%t{place}.{index}");
            }
            writeln!(f, "  ret {ty} {so_far}")
        }
        simple => {
            f.write_str("  ")?;
            results.iter().try_for_each(|result| write!(f, "{result:#} = "))?;
            let ty = from_fn(|f| match results.first() {
                Some(result) => result.ty.fmt(f),
                None => f.write_str("void"),
            });
            instruction(f, simple, &ty)?;
            f.write_str("\n")
        }
    }
}

/// One that LLVM also has as one. `ty` is the type of its result.
fn instruction(f: &mut Formatter, instruction: &Instruction, ty: &dyn Display) -> Result {
    use Instruction::*;
    match instruction {
        Binary(opcode, promise, a, b) => write!(f, "{opcode}{promise} {a}, {b:#}"),
        Negate(a) => write!(f, "fneg {a}"),
        Compare(predicate, a, b) => match <&str>::from(predicate).strip_prefix('f') {
            Some(name) => write!(f, "fcmp {name} {a}, {b:#}"),
            None => write!(f, "icmp {predicate} {a}, {b:#}"),
        },
        Select(condition, yes, no) => write!(f, "select {condition}, {yes}, {no}"),
        Cast(cast, a) => write!(f, "{cast} {a} to {ty}"),
        Freeze(a) => write!(f, "freeze {a}"),
        Intrinsic(name, promise, arguments) => write!(f, "call{promise} {ty} @llvm.{name}({})", list(arguments)),
        Phi(edges) => {
            let edges = edges.iter().map(|(value, from)| from_fn(move |f| write!(f, "[{value:#}, {from}]")));
            write!(f, "phi {ty} {}", list(edges))
        }
        Insert { vector, element, lane } => write!(f, "insertelement {vector}, {element}, {lane}"),
        Extract { vector, lane } => write!(f, "extractelement {vector}, {lane}"),
        Shuffle(a, b, picks) if picks.iter().all(|&pick| pick == 0) => {
            write!(f, "shufflevector {a}, {b}, <{} x i32> zeroinitializer", picks.len())
        }
        Shuffle(a, b, picks) => {
            let elements = picks.iter().map(|&pick| Ty::I32.constant(pick.into()));
            write!(f, "shufflevector {a}, {b}, <{} x i32> <{}>", picks.len(), list(elements))
        }
        Allocate { ty, count: 1, align: None } => write!(f, "alloca {ty}"),
        Allocate { ty, count, align } => write!(f, "alloca [{count} x {ty}], align {}", align.unwrap_or(1)),
        Index { base, index, scale: 1 } => write!(f, "getelementptr i8, {base}, {index}"),
        Index { base, index, scale } => write!(f, "getelementptr [{scale} x i8], {base}, {index}"),
        Load { pointer, align, manner } => {
            access(f, ("load", read_ordering), format_args!("{ty}, {pointer}"), *align, *manner)
        }
        Store { value, pointer, align, manner } => {
            access(f, ("store", write_ordering), format_args!("{value}, {pointer}"), *align, *manner)
        }
        MaskedLoad { pointer, align, truths } => {
            let name = if pointer.ty.is_scalar() { "load" } else { "gather" };
            let source = format_args!("{} align {align} {pointer:#}", pointer.ty);
            write!(f, "call {ty} @llvm.masked.{name}({source}, {truths}, {ty} zeroinitializer)")
        }
        MaskedStore { value, pointer, align, truths } => {
            write!(f, "call void @llvm.masked.store({value}, ptr align {align} {pointer:#}, {truths})")
        }
        Update { op, pointer, operand, order } => {
            write!(f, "atomicrmw volatile {} {pointer}, {operand} {}", update_name(*op), ordering(*order))
        }
        Fence(order) => write!(f, "fence {}", ordering(*order)),
        CallPointer { function, arguments, is_cold } => {
            write!(f, "call void {function:#}({}){}", list(arguments), if *is_cold { " cold" } else { "" })
        }
        Jump(target) => write!(f, "br label {target}"),
        Branch { condition, yes, no, is_likely } => {
            write!(f, "br {condition}, label {yes}, label {no}{}", if *is_likely { ", !prof !0" } else { "" })
        }
        Switch { selector, cases, otherwise } => {
            write!(f, "switch {selector}, label {otherwise} [")?;
            cases.iter().try_for_each(|(case, label)| write!(f, " {} {case}, label {label}", selector.ty))?;
            f.write_str(" ]")
        }
        Comment(text) => write!(f, "; {text}"),
        CompareExchange { .. } | Call(..) | Return(_) => unreachable!("it takes several of LLVM's instructions"),
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let (results, parameters) = (tuple(self.results.iter().copied()), list(&self.parameters));
        match self.linkage {
            Linkage::Entry => {
                let (launch, others) = (self.parameters[0], list(&self.parameters[1..]));
                let launch = format_args!("ptr noalias dereferenceable({}) {launch:#}", size_of::<Launch>());
                write!(f, "define {} @{ENTRY_SYMBOL}({launch}, {others})", self.results[0])
            }
            Linkage::Called(id) => write!(f, "define internal fastcc {results} @{id}({parameters}) noinline"),
            Linkage::Inlined(id) => write!(f, "define internal fastcc {results} @{id}({parameters}) alwaysinline"),
        }?;
        f.write_str(" nounwind \"min-legal-vector-width\"=\"512\" {\n")?;
        for block in &self.blocks {
            writeln!(f, "b{}:", block.label.0)?;
            for (index, line) in block.statements.iter().enumerate() {
                statement(f, line, format_args!("{}.{index}", block.label.0), self.linkage)?;
            }
        }
        f.write_str("}\n")
    }
}

impl Display for Module<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        self.functions.iter().try_for_each(|function| function.fmt(f))?;
        for (id, align, bytes) in &self.tables {
            write!(f, "@{id} = private constant [{} x i8] c\"", bytes.len())?;
            bytes.iter().try_for_each(|byte| write!(f, "\\{byte:02x}"))?;
            writeln!(f, "\", align {align}")?;
        }
        f.write_str("!0 = !{!\"branch_weights\", i32 100, i32 1}\n")
    }
}
