//! Every combination of source types, cast, operator, shift and result type in [`Narrow`], many to a kernel.

use crate::narrow::{Narrow, OPERATORS};
use crate::types::{CHAR, INT, Int, LONG, SHORT, UCHAR, UINT, ULONG, USHORT};
use crate::{Case, Format, Setup, markup};
use softwarp_abi::variant::Isa;

const ITEMS: usize = 256;
const EXPRESSIONS_PER_KERNEL: usize = 96;
/// The quick form has the shifts that are a type's width, or next to it.
const QUICK_SHIFTS: [u32; 9] = [0, 1, 7, 8, 15, 16, 17, 31, 32];
const QUICK_OPERATORS: usize = 3;
/// With whether they saturate. The signedness of a truncation does not show in memory.
const RESULTS: [(Int, bool); 7] =
    [(CHAR, false), (SHORT, false), (INT, false), (CHAR, true), (UCHAR, true), (SHORT, true), (USHORT, true)];

pub struct Sweep {
    expressions: Vec<Narrow>,
    isas: Vec<Isa>,
    width: u32,
}

impl Sweep {
    /// For each instruction set up to `best`. The quick form has operands of one type, and does not saturate.
    pub fn new(best: Isa, width: u32, is_quick: bool) -> Self {
        let narrow = [CHAR, UCHAR, SHORT, USHORT];
        let mut sources: Vec<_> = narrow.iter().flat_map(|&a| narrow.map(|b| [a, b])).collect();
        sources.extend([[INT; 2], [UINT; 2]]);
        sources.retain(|[a, b]| !is_quick || a == b);
        let operators = if is_quick { &OPERATORS[..QUICK_OPERATORS] } else { &OPERATORS };
        let results = RESULTS.iter().filter(|(_, saturates)| !(is_quick && *saturates));
        let mut expressions = Vec::new();
        for (sources, cast) in sources.into_iter().flat_map(|pair| [INT, UINT, LONG, ULONG].map(|cast| (pair, cast))) {
            for shift in (0..cast.bits).filter(|shift| !is_quick || QUICK_SHIFTS.contains(shift)) {
                for operator in operators {
                    let narrow = |&(result, saturates)| Narrow { sources, cast, operator, shift, result, saturates };
                    expressions.extend(results.clone().map(narrow));
                }
            }
        }
        let x86 = [Isa::Sse42, Isa::Avx2, Isa::Avx512].into_iter().filter(|&isa| isa <= best);
        Self { expressions, isas: if best == Isa::Neon { vec![best] } else { x86.collect() }, width }
    }

    pub fn case_count(&self) -> u64 {
        (self.expressions.len().div_ceil(EXPRESSIONS_PER_KERNEL) * self.isas.len()) as u64
    }

    pub fn case(&self, number: u64) -> Case {
        let (kernel, isa) = (number as usize / self.isas.len(), self.isas[number as usize % self.isas.len()]);
        let expressions = self.expressions.iter().skip(kernel * EXPRESSIONS_PER_KERNEL).take(EXPRESSIONS_PER_KERNEL);
        let body: String = expressions.enumerate().map(statement).collect();
        let text = format!(
            "kernel void k(global const uint* in, global uint* out0, global uint* out1, global uint* results,
            global uint* sums, local uint* lent, uint p0, int p1, int p2) {{\nsize_t i = get_global_id(0);\n{body}}}\n"
        );
        let setup = Setup {
            work_dim: 1,
            offset: [0; 3],
            global: [ITEMS as u64, 1, 1],
            local: [128, 1, 1],
            scalars: [0; 3],
            format: Format::Source,
            options: "-w".into(),
            width: Some(self.width),
            isa: Some(isa),
            any_range: false,
            interruptible: false,
        };
        Case { setup, text }
    }
}

/// Each has operands of its own, since many patterns apply only to values with one use.
fn statement((row, narrow): (usize, &Narrow)) -> String {
    let [a, b] = [0, 1].map(|n| format!("((global const {}*)in)[i + {}]", narrow.sources[n], (2 * row + n) * ITEMS));
    markup::optional(format!("((global {}*)(out0 + {}))[i] = {};\n", narrow.result, row * ITEMS, narrow.spell(&a, &b)))
}
