//! Afterwards, a value that is needed outside its loop gets there through a `Keep`, or through a phi on an exit.

use crate::analysis::BlockOrder;
use crate::{Function, Instruction, Op};

pub fn keep_loop_values(function: &mut Function, order: &BlockOrder) -> bool {
    let homes = function.homes();
    let outlives = |value, user| homes[value].is_some_and(|home| order.loops_left(home, user).next().is_some());
    let mut outliving = Vec::new();
    function.for_each_use(|value, user| outliving.extend(outlives(value, user).then_some(value)));

    let mut keeps = function.values.table(None);
    for &value in &outliving {
        let keep = Instruction { op: Op::Keep(value), ..function.values[value] };
        keeps[value].get_or_insert_with(|| function.values.push(keep));
    }
    function.for_each_use_mut(|value, user| {
        if let Some(keep) = keeps[*value].filter(|_| outlives(*value, user)) {
            *value = keep;
        }
    });
    for block in function.blocks.ids() {
        let is_suspended = function.suspension(block).is_some();
        let body = &mut function.blocks[block].body;
        let kept: Vec<_> = body.iter().filter_map(|&value| keeps[value]).collect();
        let end = body.len() - usize::from(is_suspended);
        body.splice(end..end, kept);
    }
    !outliving.is_empty()
}
