//! Multiplies the offsets into interleaved variables by the number of lanes, which is how far apart their elements are.

use softwarp_ir::{Arena, Function, Op, Value};

pub fn spread_offsets(function: &mut Function, is_interleaved: &Arena<Value, bool>, lanes: u32) -> bool {
    let mut changed = false;
    for (pointer, _) in is_interleaved.iter().filter(|(_, is_interleaved)| **is_interleaved) {
        if let Op::Offset { scale, .. } = &mut function.values[pointer].op {
            *scale = scale.wrapping_mul(lanes.into());
            changed = true;
        }
    }
    changed
}
