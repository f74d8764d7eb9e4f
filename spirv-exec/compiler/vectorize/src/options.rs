//! What the vectorizer is asked for.

use crate::Technique;
use softwarp_abi::variant::{Isa, MAX_WIDTH, RangeFacts, Variant};

#[derive(Clone, Copy)]
pub struct Options {
    pub range: RangeFacts,
    pub isa: Isa,
    /// See [`softwarp_abi::variant::CodeOptions`] for these five.
    pub width: Option<u32>,
    pub sub_group_size: u32,
    pub interruptible: bool,
    pub shuffle: bool,
    pub verify: bool,
    /// Whether the kernel asked for a local id or size whose answer was folded before the lift.
    pub sees_local_size: bool,
    pub constraints: Constraints,
    /// Whether the code says in comments what it is for.
    pub keep_listings: bool,
    /// An optimisation to do without.
    pub disabled: Option<Technique>,
}

/// What code that was added to the kernel needs of its tile.
#[derive(Clone, Copy, Debug)]
pub struct Constraints {
    /// The tile must be this many consecutive work-items of a group.
    pub warp: Option<u32>,
    /// The application's groups must stay as they are.
    pub keeps_groups: bool,
    pub max_width: u32,
    /// Whether calls of the host are so rare that registers should be saved only when one happens.
    pub host_calls_are_rare: bool,
    /// Whether the loops that may wait were marked before the code was added.
    pub has_marked_waits: bool,
}

impl Constraints {
    pub const NONE: Self = Self {
        warp: None,
        keeps_groups: false,
        max_width: MAX_WIDTH,
        host_calls_are_rare: false,
        has_marked_waits: false,
    };
}

impl Options {
    pub fn new(Variant { range, options, .. }: &Variant) -> Self {
        Self {
            range: *range,
            isa: options.isa,
            width: options.width,
            sub_group_size: options.sub_group_size,
            interruptible: options.interruptible,
            shuffle: options.shuffle,
            verify: options.verify,
            sees_local_size: false,
            constraints: Constraints::NONE,
            keep_listings: options.keep_listings,
            disabled: None,
        }
    }
}
