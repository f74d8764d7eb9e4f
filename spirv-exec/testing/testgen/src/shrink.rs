//! Makes a failing case smaller, one step at a time, while it still fails.

use crate::{Case, Format, Setup, markup};

/// Each only narrows the ids, so the indices that the generator proved safe stay so.
const SIMPLER_SETUPS: [fn(&mut Setup); 9] = [
    |setup| setup.format = Format::Source,
    |setup| setup.options = setup.options.replace(" -cl-mad-enable", ""),
    |setup| setup.interruptible = false,
    |setup| setup.any_range = false,
    |setup| setup.isa = None,
    |setup| setup.options = setup.options.replace(" -cl-opt-disable", ""),
    |setup| setup.global[2] = setup.global[2].min(setup.local[2]),
    |setup| setup.global[1] = setup.global[1].min(setup.local[1]),
    |setup| setup.global[0] = setup.global[0].min(setup.local[0]),
];

pub fn shrink(mut case: Case, mut fails: impl FnMut(&Case) -> bool) -> Case {
    let mut adopt = |case: &mut Case, candidate: Case| {
        let is_better = candidate != *case && fails(&candidate);
        if is_better {
            *case = candidate;
        }
        is_better
    };
    // Statements go first, since each takes many expressions with it.
    for statements_only in [true, false, true] {
        let mut next = 0;
        while let Some((place, simpler)) = markup::choices(&case.text).get(next).cloned() {
            let mut candidate = case.clone();
            candidate.text.replace_range(place, simpler);
            let is_wanted = simpler.is_empty() == statements_only;
            next += usize::from(!(is_wanted && adopt(&mut case, candidate)));
        }
    }
    for simplify in SIMPLER_SETUPS {
        let mut candidate = case.clone();
        simplify(&mut candidate.setup);
        adopt(&mut case, candidate);
    }
    case
}
