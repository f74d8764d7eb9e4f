//! Reads the mangled names of built-ins, keeping only what all generations of SPIR agree on.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Void,
    Bool,
    Integer { bits: u8, signed: bool },
    Real { bits: u8 },
}

impl Scalar {
    pub const INT: Self = Self::Integer { bits: 32, signed: true };
    pub const SIZE: Self = Self::Integer { bits: 64, signed: false };

    pub fn bits(self) -> u8 {
        match self {
            Self::Void | Self::Bool => 8,
            Self::Integer { bits, .. } | Self::Real { bits } => bits,
        }
    }

    fn from_code(code: u8) -> Option<Self> {
        let integer = |bits, signed| Self::Integer { bits, signed };
        Some(match code {
            b'v' => Self::Void,
            b'b' => Self::Bool,
            b'c' | b'a' => integer(8, true),
            b'h' => integer(8, false),
            b's' => integer(16, true),
            b't' => integer(16, false),
            b'i' => integer(32, true),
            b'j' => integer(32, false),
            b'l' | b'x' => integer(64, true),
            b'm' | b'y' => integer(64, false),
            b'f' => Self::Real { bits: 32 },
            b'd' => Self::Real { bits: 64 },
            _ => return None,
        })
    }
}

/// A parameter's type, without address spaces, qualifiers or `_Atomic`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter<'a> {
    /// With width 1, a scalar.
    Value(Scalar, u32),
    Pointer(Scalar, u32),
    /// `memory_order`, `memory_scope` and the like.
    Enumeration,
    /// An image without its access qualifier, a sampler or an event; or a pointer to one.
    Handle(&'a str),
}

impl Parameter<'_> {
    /// The element type and width of a value, or of what a pointer points to.
    pub fn scalar_and_width(self) -> Option<(Scalar, u32)> {
        match self {
            Self::Value(scalar, width) | Self::Pointer(scalar, width) => Some((scalar, width)),
            Self::Enumeration | Self::Handle(_) => None,
        }
    }

    pub fn width(self) -> u32 {
        self.scalar_and_width().map_or(1, |(_, width)| width)
    }

    pub fn component(self) -> Self {
        match self {
            Self::Value(scalar, _) => Self::Value(scalar, 1),
            Self::Pointer(scalar, _) => Self::Pointer(scalar, 1),
            other => other,
        }
    }

    /// Whether an argument of this type may be passed as `other`, and if so, whether the types are the same.
    pub fn fits(self, other: Self) -> Option<bool> {
        use Scalar::{Bool, Integer, Void};
        let close = match (self, other) {
            _ if self == other => return Some(true),
            (Self::Enumeration, Self::Value(Integer { bits: 32, .. }, 1))
            | (Self::Value(Integer { bits: 32, .. }, 1), Self::Enumeration | Self::Handle("sampler"))
            | (Self::Value(Integer { bits: 32, .. }, 1), Self::Value(Scalar::SIZE, 1))
            | (Self::Value(Bool, 1), Self::Value(Scalar::INT, 1))
            | (Self::Pointer(..), Self::Pointer(Void, _)) => true,
            (Self::Value(Integer { bits: a, .. }, m), Self::Value(Integer { bits: b, .. }, n))
            | (Self::Pointer(Integer { bits: a, .. }, m), Self::Pointer(Integer { bits: b, .. }, n)) => {
                (a, m) == (b, n)
            }
            _ => false,
        };
        close.then_some(false)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature<'a> {
    pub name: &'a str,
    pub parameters: Vec<Parameter<'a>>,
}

/// No built-in's name is longer, and this bounds the parser's recursion.
const LONGEST_SYMBOL: usize = 256;

impl<'a> Signature<'a> {
    /// Gives `None` for a symbol that no built-in could have.
    pub fn parse(symbol: &'a str) -> Option<Self> {
        let rest = symbol.strip_prefix("_Z").filter(|rest| rest.len() <= LONGEST_SYMBOL && rest.is_ascii())?;
        let mut parser = Parser { rest, seen: Vec::new() };
        let name = parser.name()?;
        let mut parameters = Vec::new();
        while !matches!(parser.rest, "" | "v" | "z") {
            parameters.push(parser.parameter()?);
        }
        Some(Self { name, parameters })
    }
}

struct Parser<'a> {
    rest: &'a str,
    /// The types that a substitution can name.
    seen: Vec<Parameter<'a>>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length)?;
        Some(taken)
    }

    fn number(&mut self) -> Option<u32> {
        self.take(self.rest.bytes().take_while(u8::is_ascii_digit).count())?.parse().ok()
    }

    fn name(&mut self) -> Option<&'a str> {
        let length = self.number()?;
        self.take(length as usize)
    }

    fn scalar(&mut self) -> Option<Scalar> {
        if self.eat("Dh") || self.eat("DF16_") {
            return Some(Scalar::Real { bits: 16 });
        }
        Scalar::from_code(self.take(1)?.as_bytes()[0])
    }

    /// Skips a run of qualifiers, whose order differs between producers. Tells whether there was any.
    fn qualifiers(&mut self) -> Option<bool> {
        let before = self.rest.len();
        while !self.rest.starts_with("U7_Atomic") {
            if self.eat("U") {
                self.name()?;
            } else if !["K", "V", "r"].into_iter().any(|qualifier| self.eat(qualifier)) {
                break;
            }
        }
        Some(self.rest.len() < before)
    }

    fn parameter(&mut self) -> Option<Parameter<'a>> {
        let parameter = if self.qualifiers()? || self.eat("U7_Atomic") {
            self.parameter()?
        } else if self.eat("P") {
            match self.parameter()? {
                Parameter::Value(scalar, width) => Parameter::Pointer(scalar, width),
                handle @ Parameter::Handle(_) => handle,
                Parameter::Pointer(..) | Parameter::Enumeration => return None,
            }
        } else if self.eat("Dv") {
            let width = self.number().filter(|width| matches!(width, 2 | 3 | 4 | 8 | 16))?;
            self.eat("_").then_some(())?;
            Parameter::Value(self.scalar()?, width)
        } else if self.eat("S") {
            return self.substitution();
        } else if self.rest.starts_with(|first: char| first.is_ascii_digit()) {
            named_type(self.name()?)?
        } else {
            return Some(Parameter::Value(self.scalar()?, 1));
        };
        self.seen.push(parameter);
        Some(parameter)
    }

    /// Producers disagree on whether handles and qualifiers are numbered. Built-ins repeat only vectors and
    /// enumerations, so a number that names anything else means the latest of those.
    fn substitution(&mut self) -> Option<Parameter<'a>> {
        let (digits, rest) = self.rest.split_once('_')?;
        self.rest = rest;
        let index = if digits.is_empty() { 0 } else { usize::from(u8::from_str_radix(digits, 36).ok()?) + 1 };
        let is_repeated = |seen: &&Parameter| matches!(seen, Parameter::Value(_, 2..) | Parameter::Enumeration);
        let named = self.seen.get(index);
        named.filter(is_repeated).or_else(|| self.seen.iter().rfind(is_repeated)).or(named).copied()
    }
}

fn named_type(name: &str) -> Option<Parameter<'_>> {
    if name.starts_with("memory_") {
        return Some(Parameter::Enumeration);
    }
    let handle = name.strip_prefix("ocl_")?;
    let handle = ["_ro", "_wo", "_rw"].into_iter().find_map(|access| handle.strip_suffix(access)).unwrap_or(handle);
    Some(Parameter::Handle(match handle {
        "image1darray" => "image1d_array",
        "image1dbuffer" => "image1d_buffer",
        "image2darray" => "image2d_array",
        "image2ddepth" => "image2d_depth",
        "image2darraydepth" => "image2d_array_depth",
        other => other,
    }))
}
