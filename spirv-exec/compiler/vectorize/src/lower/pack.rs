//! Packs: the components of a short vector in one vector, with each work-item's next to each other as in memory.

use super::values::Values;
use crate::plan::{Form, Piece};
use crate::vector::Operand;
use softwarp_ir::Value;

/// Any values in the form of a pack.
pub fn packed(values: &Values, tuple: &[Value], row: u32) -> Operand {
    let (b, packs, count) = (values.b, &values.facts.packs, tuple.len() as u32);
    let elements = 0..values.plan.tile.lanes * count;
    if let Some(leader) = packs.source(tuple) {
        let (pack, members) = (values.piece(Piece { value: leader, row, form: Form::Packed }), packs.members(leader));
        let place = |value: &Value| members.iter().position(|member| member == value).expect("it is a member") as u32;
        let picks = elements.map(|index| index / count * count + place(&tuple[(index % count) as usize]));
        return if members[..] == *tuple { pack } else { b.permute(pack, picks) };
    }
    if tuple.iter().all(|&value| values.facts.is_uniform(value)) {
        let scalars: Vec<_> = tuple.iter().map(|&value| values.as_element(values.scalar(value, row))).collect();
        return match scalars.iter().all(|&scalar| scalar == scalars[0]) {
            true => b.splat(scalars[0], elements.end),
            false => b.permute(b.vector_of(&scalars), elements.map(|index| index % count)),
        };
    }
    let vectors = values.vectors(tuple, row);
    if tuple.iter().all(|&value| value == tuple[0]) {
        b.repeat_lanes(vectors[0], count)
    } else {
        b.interleave(&vectors)
    }
}
