//! Decides how a built-in is made from the library's functions, by its name and types alone.

use super::signature::{Parameter, Scalar, Signature};
use softwarp_builtins::symbols;

/// A function that the library defines.
pub type Symbol = &'static str;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recipe {
    Call(Symbol),
    /// One call for each component. With `mask`, a result of 1 becomes -1.
    Componentwise {
        scalar: Symbol,
        width: u32,
        mask: bool,
    },
    /// `any` or `all` of a vector.
    TopBits {
        all: bool,
    },
    VectorSelect,
    Shuffle,
    Load(Transfer),
    Store(Transfer),
    /// An asynchronous copy of elements that take the room of `width` scalars.
    Copy {
        scalars: Symbol,
        width: u32,
    },
    Nothing,
    Printf,
}

/// A member of the `vload` or `vstore` family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub width: u32,
    /// The scalars in memory for each step of the offset.
    pub stride: u32,
    /// The scalar form, if memory holds halves that need converting.
    pub half: Option<Symbol>,
}

/// Prefixes of names, and those of the functions that do the same here.
const SYNONYMS: [(&str, &str); 2] = [("atom_", "atomic_"), ("sub_group_non_uniform_", "sub_group_")];

const RELATIONALS: [&str; 14] = [
    "isequal",
    "isnotequal",
    "isgreater",
    "isgreaterequal",
    "isless",
    "islessequal",
    "islessgreater",
    "isfinite",
    "isinf",
    "isnan",
    "isnormal",
    "isordered",
    "isunordered",
    "signbit",
];

const ROUNDINGS: [&str; 4] = ["_rte", "_rtz", "_rtp", "_rtn"];

impl Recipe {
    pub fn for_symbol(symbol: &str) -> Option<Self> {
        match symbol {
            "printf" => Some(Self::Printf),

            _ => exactly(symbol).map(Self::Call).or_else(|| Self::for_signature(&Signature::parse(symbol)?)),
        }
    }

    pub fn for_signature(signature: &Signature) -> Option<Self> {
        let Signature { name, parameters } = signature;
        let synonym = SYNONYMS.iter().find_map(|(from, to)| Some(format!("{to}{}", name.strip_prefix(from)?)));
        let name = synonym.as_deref().unwrap_or(name);
        // The nearest overload would do for other families, but a conversion depends on its operand's signedness.
        if name.starts_with("convert_") {
            return conversion(name, parameters);
        }
        overload(name, parameters)
            .map(Self::Call)
            .or_else(|| generated(name, parameters))
            .or_else(|| componentwise(name, parameters))
    }
}

fn exactly(symbol: &str) -> Option<Symbol> {
    symbols(symbol).next().map(|(found, _)| found).filter(|found| *found == symbol)
}

/// The best definition in the library. Earlier parameters weigh more, since those choose the operation.
fn overload(name: &str, arguments: &[Parameter]) -> Option<Symbol> {
    let prefix = format!("_Z{}{name}", name.len());
    let fitting = symbols(&prefix).filter_map(|(symbol, _)| {
        let parameters = Signature::parse(symbol).filter(|found| found.parameters.len() == arguments.len())?.parameters;
        let fits = arguments.iter().zip(parameters).map(|(argument, parameter)| argument.fits(parameter));
        Some((fits.collect::<Option<Vec<bool>>>()?, symbol))
    });
    fitting.max().map(|(_, symbol)| symbol)
}

/// The families that are written straight into the module, because they have hundreds of overloads.
fn generated(name: &str, parameters: &[Parameter]) -> Option<Recipe> {
    use Parameter::{Pointer, Value};
    Some(match (name, parameters) {
        ("printf", [Pointer(..)]) => Recipe::Printf,
        ("prefetch", [Pointer(..), Value(..)]) => Recipe::Nothing,
        ("to_global" | "to_local" | "to_private", [Pointer(..)]) => Recipe::Call(exactly(&format!("__{name}"))?),
        ("any" | "all", [Value(Scalar::Integer { .. }, 2..)]) => Recipe::TopBits { all: name == "all" },
        ("select", [Value(_, 2..), Value(_, 2..), Value(Scalar::Integer { .. }, 2..)]) => Recipe::VectorSelect,
        ("shuffle", [Value(_, 2..), Value(_, 2..)]) | ("shuffle2", [Value(_, 2..), Value(_, 2..), Value(_, 2..)]) => {
            Recipe::Shuffle
        }
        ("async_work_group_copy", &[Pointer(scalar, width), Pointer(..), _, _])
        | ("async_work_group_strided_copy", &[Pointer(scalar, width), Pointer(..), _, _, _]) => {
            let scalars = exactly(&format!("__copy_{}", scalar.bits()))?;
            Recipe::Copy { scalars, width: width.next_power_of_two() }
        }
        (_, [Value(_, 1), Pointer(..)]) => Recipe::Load(transfer(name, "vload", parameters)?),
        (_, [Value(..), Value(_, 1), Pointer(..)]) => Recipe::Store(transfer(name, "vstore", parameters)?),
        _ => return None,
    })
}

/// Splits `4_rte` into 4 and `_rte`. Without digits, the width is 1.
fn leading_width(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let width = if digits.is_empty() { 1 } else { digits.parse().ok()? };
    matches!(width, 1 | 2 | 3 | 4 | 8 | 16).then_some((width, rest))
}

fn transfer(name: &str, verb: &str, parameters: &[Parameter]) -> Option<Transfer> {
    let rest = name.strip_prefix(verb)?;
    let Some((alignment, rest)) = rest.split_once("_half") else {
        let (width, _) = leading_width(rest).filter(|(width, rest)| *width > 1 && rest.is_empty())?;
        return Some(Transfer { width, stride: width, half: None });
    };
    // Rounding to even is the default.
    let (width, rounding) = leading_width(rest.trim_end_matches("_rte"))?;
    let stride = match alignment {
        "" => width,
        "a" => width.next_power_of_two(),
        _ => return None,
    };
    let mut scalars: Vec<_> = parameters.iter().map(|parameter| parameter.component()).collect();
    scalars[parameters.len() - 2] = Parameter::Value(Scalar::SIZE, 1);
    Some(Transfer { width, stride, half: Some(overload(&format!("{verb}_half{rounding}"), &scalars)?) })
}

/// The library leaves out the width, and the rounding modes that change nothing.
fn conversion(name: &str, parameters: &[Parameter]) -> Option<Recipe> {
    let (rest, &[source]) = (name.strip_prefix("convert_")?, parameters) else { return None };
    let (target, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_alphabetic).count());
    let (width, modes) = leading_width(rest).filter(|(width, _)| *width == source.width())?;
    let source = [source.component()];
    let is_exact = |symbol: &Symbol| Signature::parse(symbol).is_some_and(|found| found.parameters == source);
    let with = |modes: &str| overload(&format!("convert_{target}{modes}"), &source).filter(is_exact);
    let without_rounding = ROUNDINGS.iter().find_map(|rounding| modes.strip_suffix(rounding));
    let scalar = with(modes).or_else(|| with(without_rounding?))?;
    Some(if width == 1 { Recipe::Call(scalar) } else { Recipe::Componentwise { scalar, width, mask: false } })
}

fn componentwise(name: &str, parameters: &[Parameter]) -> Option<Recipe> {
    let width = parameters.iter().map(|parameter| parameter.width()).max().filter(|width| *width > 1)?;
    let splits = |parameter: &Parameter| parameter.scalar_and_width().is_some_and(|(_, own)| own == 1 || own == width);
    if !parameters.iter().all(splits) {
        return None;
    }
    let scalars: Vec<_> = parameters.iter().map(|parameter| parameter.component()).collect();
    Some(Recipe::Componentwise { scalar: overload(name, &scalars)?, width, mask: RELATIONALS.contains(&name) })
}
