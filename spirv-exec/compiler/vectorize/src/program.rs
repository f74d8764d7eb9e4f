//! A kernel on its way through the vectorizer.

use crate::Options;
use crate::target::Target;
use crate::technique::Techniques;
use softwarp_ir::{FunctionId, Kernel};

pub struct Program<'a> {
    pub kernel: Kernel,
    /// The loops that were moved into functions, which are called for one lane at a time.
    pub outlined: Vec<FunctionId>,
    /// Whether the lanes of a tile may be parted, so that each needs a state of its own. Such a tile has one row.
    pub is_scheduled: bool,
    pub options: &'a Options,
    pub target: Target,
    pub techniques: Techniques,
}

impl<'a> Program<'a> {
    pub fn new(kernel: Kernel, options: &'a Options) -> Self {
        let (target, techniques) = (Target::of(options.isa), Techniques::new(options.disabled));
        Self { kernel, outlined: Vec::new(), is_scheduled: false, options, target, techniques }
    }

    pub fn runs_by_lane(&self, id: FunctionId) -> bool {
        self.outlined.contains(&id)
    }
}
