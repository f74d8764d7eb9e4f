//! Arithmetic that widens its operands, shifts and narrows again. Instruction selection has many special cases for
//! it: high products, averages, saturating packs.

use crate::types::Int;

pub struct Operator {
    /// In terms of `A`, `B`, and `HALF`, which is half of the unit that the shift leaves.
    text: &'static str,
    /// The exact result from the same three, if it can overflow.
    exact: Option<fn(i128, i128, i128) -> i128>,
}

/// The most common come first.
pub const OPERATORS: [Operator; 10] = [
    Operator { text: "A * B", exact: Some(|a, b, _| a * b) },
    Operator { text: "A + B", exact: Some(|a, b, _| a + b) },
    Operator { text: "A - B", exact: Some(|a, b, _| a - b) },
    Operator { text: "A * B + HALF", exact: Some(|a, b, half| a * b + half) },
    Operator { text: "A + B + HALF", exact: Some(|a, b, half| a + b + half) },
    Operator { text: "A ^ B", exact: None },
    Operator { text: "max(A, B)", exact: None },
    Operator { text: "A << B", exact: None },
    Operator { text: "A >> B", exact: None },
    // The divisor is neither 0 nor -1.
    Operator { text: "A / (B & ~3 | 2)", exact: None },
];

/// `(result)(((cast)a operator (cast)b) >> shift)`.
#[derive(Clone, Copy)]
pub struct Narrow {
    pub sources: [Int; 2],
    /// Of 32 or 64 bits.
    pub cast: Int,
    pub operator: &'static Operator,
    pub shift: u32,
    pub result: Int,
    pub saturates: bool,
}

impl Narrow {
    /// The operands have the types of [`Self::sources`].
    pub fn spell(&self, a: &str, b: &str) -> String {
        let Self { cast, shift, result, .. } = *self;
        let ty = if self.may_overflow() { cast.wrapping() } else { cast };
        // The operands go in last, since their text is anyone's.
        let text = self.operator.text.replace("HALF", &ty.literal(self.half()));
        let spell = |letter| match letter {
            'A' => format!("({ty}){a}"),
            'B' => format!("({ty}){b}"),
            other => other.into(),
        };
        let wide: String = text.chars().map(spell).collect();
        let narrowing = if self.saturates { format!("convert_{result}_sat") } else { format!("({result})") };
        format!("{narrowing}(({cast})({wide}) >> {shift})")
    }

    fn half(&self) -> i128 {
        (1 << self.shift) / 2
    }

    fn may_overflow(&self) -> bool {
        let (cast, Some(exact)) = (self.cast, self.operator.exact) else { return false };
        let fits = |value| (cast.least()..=cast.greatest()).contains(&value);
        let [first, second] = self.sources.map(|ty| [ty.least(), ty.greatest()]);
        !first.iter().all(|&a| second.iter().all(|&b| fits(a) && fits(b) && fits(exact(a, b, self.half()))))
    }
}
