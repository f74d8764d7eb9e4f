//! Afterwards every offset has a 64-bit index, so that a sign extension is analysed in one way only.

use crate::{CastOp, Function, Op, Type};

pub fn widen_indices(function: &mut Function) -> bool {
    let before = function.values.len();
    for block in function.blocks.ids() {
        for value in std::mem::take(&mut function.blocks[block].body) {
            if let Op::Offset { base, index, scale } = *function.op(value)
                && function.ty(index) != Type::I64
            {
                let wide = match function.signed_constant(index) {
                    Some(constant) => function.constant(Type::I64, constant as u64),
                    None => {
                        let cast = function.add(Op::Cast(CastOp::SignExtend, index), Type::I64);
                        function.blocks[block].body.push(cast);
                        cast
                    }
                };
                function.values[value].op = Op::Offset { base, index: wide, scale };
            }
            function.blocks[block].body.push(value);
        }
    }
    function.values.len() > before
}
