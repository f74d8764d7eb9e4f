//! Computes local and group ids from the global id, for groups of one known size that share nothing. The kernel then
//! cannot tell how it is grouped, and work-items of several small groups can share a vector.

use softwarp_ir::{BinaryOp, Function, Op, Query, Type, Value};

pub fn dissolve_groups(function: &mut Function, size: [u32; 3]) -> bool {
    let mut answers = Answers { function, size, added: Vec::new() };
    let mut replacements = answers.function.values.table(None);
    for value in answers.function.values.ids() {
        if let Op::Query(query, dimension) = *answers.function.op(value) {
            replacements[value] = answers.answer(query, dimension);
        }
    }
    let added = answers.added;
    function.for_each_use_mut(|value, _| *value = replacements[*value].unwrap_or(*value));
    function.blocks[Function::START].body.splice(0..0, added);
    replacements.values().any(Option::is_some)
}

struct Answers<'a> {
    function: &'a mut Function,
    size: [u32; 3],
    added: Vec<Value>,
}

impl Answers<'_> {
    fn answer(&mut self, query: Query, dimension: u8) -> Option<Value> {
        let size = self.function.constant(Type::I64, self.size[usize::from(dimension)].into());
        let is_one = self.size[usize::from(dimension)] == 1;
        Some(match query {
            Query::LocalSize | Query::EnqueuedLocalSize => size,
            Query::LocalId if is_one => self.function.constant(Type::I64, 0),
            Query::NumGroups => {
                let items = self.function.add(Op::Query(Query::GlobalSize, dimension), Type::I64);
                self.binary(BinaryOp::UDiv, items, size)
            }
            Query::LocalId | Query::GroupId => {
                let [id, offset] = [Query::GlobalId, Query::GlobalOffset]
                    .map(|q| self.function.add(Op::Query(q, dimension), Type::I64));
                let index = self.binary(BinaryOp::Sub, id, offset);
                let op = if query == Query::LocalId { BinaryOp::URem } else { BinaryOp::UDiv };
                if is_one { index } else { self.binary(op, index, size) }
            }
            Query::LocalLinearId => {
                (0..3).rev().try_fold(self.function.constant(Type::I64, 0), |outer, dimension| {
                    let (size, id) =
                        (self.answer(Query::LocalSize, dimension)?, self.answer(Query::LocalId, dimension)?);
                    let before = self.binary(BinaryOp::Mul, outer, size);
                    Some(self.binary(BinaryOp::Add, before, id))
                })?
            }
            _ => return None,
        })
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.added.push(self.function.add(Op::Binary(op, a, b), Type::I64));
        self.added[self.added.len() - 1]
    }
}
