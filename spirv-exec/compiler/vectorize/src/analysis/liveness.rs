//! Which values are still needed at the start of each block.

use rustc_hash::FxHashSet;
use softwarp_ir::{Arena, BlockId, Function, Value};

pub struct Liveness {
    /// Without leaves and the block's own phis, in the order of their ids.
    pub live_in: Arena<BlockId, Vec<Value>>,
    /// Whether a value is needed outside its own block.
    pub leaves_block: Arena<Value, bool>,
}

impl Liveness {
    /// A `rematerialized` value is computed where it is used, so its operands are live in its place.
    pub fn new(function: &Function, rematerialized: &Arena<Value, bool>) -> Self {
        let homes = function.homes();
        let mut users = function.values.table(Vec::new());
        let mut seen = FxHashSet::default();
        let mut work = Vec::new();
        function.for_each_use(|used, block| {
            work.push(used);
            while let Some(value) = work.pop() {
                if !rematerialized[value] {
                    users[value].push(block);
                } else if seen.insert((value, block)) {
                    work.extend(function.op(value).operands());
                }
            }
        });

        let predecessors = function.predecessors();
        let mut live_in = function.blocks.table(Vec::new());
        let mut leaves_block = function.values.table(false);
        for value in function.values.ids() {
            let Some(home) = homes[value] else { continue };
            let mut work = std::mem::take(&mut users[value]);
            while let Some(block) = work.pop() {
                if block != home && live_in[block].last() != Some(&value) {
                    live_in[block].push(value);
                    leaves_block[value] = true;
                    work.extend(&predecessors[block]);
                }
            }
        }
        Self { live_in, leaves_block }
    }
}
