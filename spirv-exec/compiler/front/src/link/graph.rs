//! Who calls whom.

use rustc_hash::{FxHashMap, FxHashSet};
use softwarp_llvm::Value;

/// The functions that some roots reach.
#[derive(Default)]
pub struct CallGraph<'m> {
    /// Callees come before their callers, unless there is recursion.
    pub order: Vec<Value<'m>>,
    /// A call that closes a cycle, if there is one.
    pub recursive_call: Option<Value<'m>>,
    vertices: FxHashMap<Value<'m>, Vertex<'m>>,
}

struct Vertex<'m> {
    /// The call through which the function was first reached; `None` for a root.
    reached_by: Option<Value<'m>>,
    /// Once for each call.
    callees: Vec<Value<'m>>,
    finished: bool,
}

impl<'m> CallGraph<'m> {
    pub fn new(roots: impl IntoIterator<Item = Value<'m>>) -> Self {
        let mut graph = Self::default();
        roots.into_iter().for_each(|root| graph.visit(root, None));
        graph
    }

    fn visit(&mut self, function: Value<'m>, reached_by: Option<Value<'m>>) {
        if let Some(vertex) = self.vertices.get(&function) {
            if !vertex.finished && self.recursive_call.is_none() {
                self.recursive_call = reached_by;
            }
            return;
        }
        self.vertices.insert(function, Vertex { reached_by, callees: Vec::new(), finished: false });
        let mut callees = Vec::new();
        for (call, callee) in function.calls().filter(|(_, callee)| callee.is_function()) {
            self.visit(callee, Some(call));
            callees.push(callee);
        }
        self.vertices.insert(function, Vertex { reached_by, callees, finished: true });
        self.order.push(function);
    }

    pub fn contains(&self, function: Value<'m>) -> bool {
        self.vertices.contains_key(&function)
    }

    /// Once for each call.
    pub fn callees(&self, function: Value<'m>) -> &[Value<'m>] {
        &self.vertices[&function].callees
    }

    /// A function and all that it reaches.
    pub fn reach(&self, function: Value<'m>) -> Vec<Value<'m>> {
        let (mut found, mut seen, mut next) = (vec![function], FxHashSet::from_iter([function]), 0);
        while let Some(&caller) = found.get(next) {
            found.extend(self.callees(caller).iter().filter(|&&callee| seen.insert(callee)));
            next += 1;
        }
        found
    }

    /// An instruction, then the calls that lead to it, back to a root.
    pub fn chain(&self, instruction: Value<'m>) -> impl Iterator<Item = Value<'m>> {
        std::iter::successors(Some(instruction), |step| self.vertices.get(&step.parent_function())?.reached_by)
    }
}

/// Visits each variable that a function names, itself or within constants, with the first instruction that does.
pub fn variables_used<'m>(function: Value<'m>, mut visit: impl FnMut(Value<'m>, Value<'m>)) {
    let may_hold_variable = |operand: &Value| operand.is_variable() || operand.is_compound_constant();
    let mut seen = FxHashSet::default();
    for instruction in function.instructions() {
        let mut pending = Vec::from_iter(instruction.operands().into_iter().filter(may_hold_variable));
        while let Some(constant) = pending.pop() {
            if !seen.insert(constant) {
                continue;
            }
            if constant.is_variable() {
                visit(constant, instruction);
            } else {
                pending.extend(constant.operands().into_iter().filter(may_hold_variable));
            }
        }
    }
}
