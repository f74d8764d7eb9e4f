//! Takes out of the blocks every value that no effect or branch depends on.

use crate::{Function, Value};

pub fn remove_dead_code(function: &mut Function) -> bool {
    let mut live = function.values.table(false);
    let mut work: Vec<Value> = function.placed().filter(|&value| function.op(value).has_effect()).collect();
    work.extend(function.blocks.values().flat_map(|block| block.exit.operands()));
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut live[value], true) {
            work.extend(function.op(value).operands());
        }
    }
    let has_dead = function.placed().any(|value| !live[value]);
    function.blocks.values_mut().for_each(|block| block.body.retain(|&value| live[value]));
    has_dead
}
