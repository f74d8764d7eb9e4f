//! Who calls whom.

use crate::llvm::Value;
use rustc_hash::{FxHashMap, FxHashSet};

/// The functions that some roots reach.
#[derive(Default)]
pub struct CallGraph {
    /// Callees come before their callers, unless there is recursion.
    pub order: Vec<Value>,
    /// A call that closes a cycle, if there is one.
    pub recursive_call: Option<Value>,
    nodes: FxHashMap<Value, Node>,
}

struct Node {
    /// The call through which the function was first reached; `None` for a root.
    reached_by: Option<Value>,
    /// Once for each call.
    callees: Vec<Value>,
    finished: bool,
}

impl CallGraph {
    pub fn new(roots: impl IntoIterator<Item = Value>) -> Self {
        let mut graph = Self::default();
        roots.into_iter().for_each(|root| graph.visit(root, None));
        graph
    }

    fn visit(&mut self, function: Value, reached_by: Option<Value>) {
        if let Some(node) = self.nodes.get(&function) {
            self.recursive_call = self.recursive_call.or(reached_by.filter(|_| !node.finished));
            return;
        }
        self.nodes.insert(function, Node { reached_by, callees: Vec::new(), finished: false });
        let mut callees = Vec::new();
        for (call, callee) in function.calls().filter(|(_, callee)| callee.is_function()) {
            self.visit(callee, Some(call));
            callees.push(callee);
        }
        self.nodes.insert(function, Node { reached_by, callees, finished: true });
        self.order.push(function);
    }

    pub fn contains(&self, function: Value) -> bool {
        self.nodes.contains_key(&function)
    }

    /// Once for each call.
    pub fn callees(&self, function: Value) -> &[Value] {
        &self.nodes[&function].callees
    }

    /// A function and all that it reaches.
    pub fn reach(&self, function: Value) -> Vec<Value> {
        let (mut found, mut seen, mut next) = (vec![function], FxHashSet::from_iter([function]), 0);
        while let Some(&caller) = found.get(next) {
            found.extend(self.callees(caller).iter().filter(|&&callee| seen.insert(callee)));
            next += 1;
        }
        found
    }

    /// An instruction, then the calls that lead to it, back to a root.
    pub fn chain(&self, instruction: Value) -> impl Iterator<Item = Value> {
        std::iter::successors(Some(instruction), |step| self.nodes.get(&step.parent_function())?.reached_by)
    }
}

/// The variables that a function names, itself or within constant expressions.
pub fn variables_used(function: Value, mut visit: impl FnMut(Value, Value)) {
    let mut seen = FxHashSet::default();
    for instruction in function.instructions() {
        let mut pending: Vec<_> = instruction.operands().filter(|operand| operand.is_composite_or_variable()).collect();
        while let Some(constant) = pending.pop() {
            match constant.is_variable() {
                _ if !seen.insert(constant) => {}
                true => visit(constant, instruction),
                false => pending.extend(constant.operands().filter(|operand| operand.is_composite_or_variable())),
            }
        }
    }
}
