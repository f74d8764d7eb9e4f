//! The source positions and variables of one function.
//!
//! Scopes are written anew for each function, since one function of the module may be written twice, as a kernel and
//! as a callee, and LLVM lets a subprogram describe only one.

use super::entry::Entry;
use super::{Debug, Kind, LONGEST_CHAIN};
use crate::input::{DebugDialect, Function, Id, Instruction};
use crate::llvm::{Metadata, Node, Quoted, list};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

/// `DebugOperation`'s codes.
mod operation {
    pub const DEREFERENCE: u32 = 0;
    pub const PLUS_CONSTANT: u32 = 3;
    pub const SWAP: u32 = 5;
    pub const DEREFERENCE_IN_SPACE: u32 = 6;
    pub const STACK_VALUE: u32 = 7;
    pub const CONSTANT: u32 = 8;
    pub const FRAGMENT: u32 = 9;
}

#[derive(Clone, Copy)]
struct Scope {
    node: Node,
    file: Node,
    subprogram: Node,
}

#[derive(Clone, Copy)]
struct SourcePosition {
    file: Id,
    line: u32,
    column: u32,
}

/// A variable's address (`declare`) or its new value (`value`).
pub struct Record {
    pub kind: &'static str,
    pub value: Id,
    /// The variable, the expression and the location.
    pub description: String,
}

pub struct FunctionDebug {
    own: Scope,
    scopes: FxHashMap<Id, Scope>,
    call_sites: FxHashMap<Id, Node>,
    scope: Scope,
    inlined_at: Option<Node>,
    position: Option<SourcePosition>,
    /// The node for the three above, once an instruction has needed it.
    location: Option<Node>,
}

impl Debug<'_> {
    /// `None` in a module without source positions.
    pub fn function(&mut self, metadata: &mut Metadata, function: &Function, symbol: &str) -> Option<FunctionDebug> {
        if !self.present {
            return None;
        }
        let entry = self
            .descriptions
            .get(&function.header.id)
            .and_then(|&id| self.entry(id))
            .filter(|entry| entry.is_function());
        let own = match entry {
            Some(entry) => self.subprogram(metadata, entry),
            None => {
                let first = function.body.iter().find_map(|instruction| self.position(instruction));
                let (file, line) = (self.file(metadata, first.map_or(0, |at| at.file)), first.map_or(0, |at| at.line));
                self.define_subprogram(metadata, &format!("name: {}, file: {file}, line: {line}", Quoted(symbol)), file)
            }
        };
        let scopes = entry.map(|entry| (entry.result, own)).into_iter().collect();
        Some(FunctionDebug {
            own,
            scopes,
            call_sites: FxHashMap::default(),
            scope: own,
            inlined_at: None,
            position: None,
            location: None,
        })
    }

    fn subprogram(&mut self, metadata: &mut Metadata, entry: Entry) -> Scope {
        let (declaration, file) = self.declaration(metadata, entry);
        self.define_subprogram(
            metadata,
            &format!("{declaration}, linkageName: {}", Quoted(self.string(entry.id(6)))),
            file,
        )
    }

    fn define_subprogram(&mut self, metadata: &mut Metadata, fields: &str, file: Node) -> Scope {
        let (unit, ty) = (self.unit(metadata, file), metadata.shared("!DISubroutineType(types: !{})".into()));
        let node = metadata.distinct(format_args!(
            "!DISubprogram({fields}, scope: {file}, type: {ty}, spFlags: DISPFlagDefinition, unit: {unit})"
        ));
        Scope { node, file, subprogram: node }
    }

    fn position(&self, instruction: &Instruction) -> Option<SourcePosition> {
        if let (Op::Line, &[file, line, column]) = (instruction.op, &instruction.operands[..]) {
            return Some(SourcePosition { file, line, column });
        }
        let entry = Entry::new(self.module, instruction).filter(|entry| entry.kind == Some(Kind::DebugLine))?;
        Some(SourcePosition { file: entry.id(0), line: self.literal(entry, 1), column: self.literal(entry, 3) })
    }

    /// `None` for an expression that the tools could not follow, or that LLVM would refuse.
    fn expression(&self, id: Id, variable_bits: u64) -> Option<String> {
        use operation::*;
        let steps = self.entry(id).map_or(&[][..], |expression| expression.operands).iter().map(|&id| {
            self.entry(id).map(|step| (self.literal(step, 0), self.literal(step, 1), self.literal(step, 2)))
        });
        let mut steps: Vec<(u32, u32, u32)> = steps.take(LONGEST_CHAIN).collect::<Option<_>>()?;
        // Clang starts by naming the address space, which means nothing where pointers are host addresses.
        if let [(CONSTANT, ..), (SWAP, ..), (DEREFERENCE_IN_SPACE, ..), ..] = steps[..] {
            steps.drain(..3);
        }
        let mut ending = Vec::new();
        if let Some((_, start, bits)) = steps.pop_if(|step| step.0 == FRAGMENT) {
            let is_part =
                (1..variable_bits).contains(&bits.into()) && u64::from(start) + u64::from(bits) <= variable_bits;
            ending.push(is_part.then(|| format!("DW_OP_LLVM_fragment, {start}, {bits}")));
        }
        if steps.pop_if(|step| step.0 == STACK_VALUE).is_some() {
            ending.insert(0, Some("DW_OP_stack_value".into()));
        }
        let operations = steps.iter().map(|step| match step {
            (DEREFERENCE, ..) => Some("DW_OP_deref".into()),
            (PLUS_CONSTANT, amount, _) => Some(format!("DW_OP_plus_uconst, {amount}")),
            _ => None,
        });
        Some(format!("!DIExpression({})", list(operations.chain(ending).collect::<Option<Vec<String>>>()?)))
    }
}

/// LLVM keeps 16 bits of a column.
fn column(column: u32) -> u16 {
    column.try_into().unwrap_or(0)
}

fn location_text(line: u32, at_column: u32, scope: Node, inlined_at: Option<Node>) -> String {
    let caller = inlined_at.map_or(String::new(), |caller| format!(", inlinedAt: {caller}"));
    format!("!DILocation(line: {line}, column: {}, scope: {scope}{caller})", column(at_column))
}

impl FunctionDebug {
    /// The function's own subprogram.
    pub fn node(&self) -> Node {
        self.own.node
    }

    /// A position and a scope last until the end of their block.
    pub fn leave_block(&mut self) {
        (self.scope, self.inlined_at, self.position, self.location) = (self.own, None, None, None);
    }

    /// Takes in an instruction that describes the code after it, or a variable.
    pub fn note(&mut self, debug: &mut Debug, metadata: &mut Metadata, instruction: &Instruction) -> Option<Record> {
        let entry = Entry::new(debug.module, instruction);
        match (instruction.op, entry.and_then(|entry| entry.kind)) {
            (Op::Line | Op::NoLine, _) | (_, Some(Kind::DebugLine | Kind::DebugNoLine)) => {
                self.position = debug.position(instruction)
            }
            (_, Some(Kind::DebugScope | Kind::DebugNoScope)) => {
                self.scope = self.find_scope(debug, metadata, entry?.id(0), LONGEST_CHAIN).unwrap_or(self.own);
                self.inlined_at = self.caller(debug, metadata, self.scope, entry?.id(1), LONGEST_CHAIN);
            }
            (_, Some(Kind::DebugDeclare)) => return self.record(debug, metadata, entry?, "declare"),
            (_, Some(Kind::DebugValue)) => return self.record(debug, metadata, entry?, "value"),
            _ => {}
        }
        self.location = None;
        None
    }

    /// Where the next instruction is. One without a position is at line 0.
    pub fn location(&mut self, debug: &mut Debug, metadata: &mut Metadata) -> Node {
        *self.location.get_or_insert_with(|| {
            let (mut scope, mut line, mut column) = (self.scope.node, 0, 0);
            if let Some(position) = self.position {
                (line, column) = (position.line, position.column);
                let file = debug.file(metadata, position.file);
                if file != self.scope.file {
                    scope =
                        metadata.shared(format!("!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: 0)"));
                }
            }
            metadata.shared(location_text(line, column, scope, self.inlined_at))
        })
    }

    fn find_scope(&mut self, debug: &mut Debug, metadata: &mut Metadata, id: Id, depth: usize) -> Option<Scope> {
        let entry = debug.entry(id)?;
        if let Some(&scope) = self.scopes.get(&entry.result) {
            return Some(scope);
        }
        let scope = match entry.kind? {
            _ if entry.is_function() => debug.subprogram(metadata, entry),
            Kind::DebugLexicalBlockDiscriminator => {
                self.find_scope(debug, metadata, entry.id(2), depth.checked_sub(1)?)?
            }
            Kind::DebugLexicalBlock => {
                let parent = self.find_scope(debug, metadata, entry.id(3), depth.checked_sub(1)?)?;
                let (file, line, column) =
                    (debug.file(metadata, entry.id(0)), debug.literal(entry, 1), column(debug.literal(entry, 2)));
                let fields = format!("scope: {}, file: {file}, line: {line}, column: {column}", parent.node);
                Scope { node: metadata.distinct(format_args!("!DILexicalBlock({fields})")), file, ..parent }
            }
            _ => return None,
        };
        self.scopes.insert(entry.result, scope);
        Some(scope)
    }

    /// The call that `scope` was inlined at. Every chain ends in this function, even where the module's does not.
    fn caller(
        &mut self,
        debug: &mut Debug,
        metadata: &mut Metadata,
        scope: Scope,
        id: Id,
        depth: usize,
    ) -> Option<Node> {
        if let Some(&node) = self.call_sites.get(&id) {
            return Some(node);
        }
        let Some(entry) = debug.entry(id).filter(|entry| entry.kind == Some(Kind::DebugInlinedAt) && depth > 0) else {
            return (scope.subprogram != self.own.node)
                .then(|| metadata.shared(location_text(0, 0, self.own.node, None)));
        };
        let has_column = entry.dialect == DebugDialect::Shader200;
        let (column, next) = if has_column { (debug.literal(entry, 1), 2) } else { (0, 1) };
        let outer = self.find_scope(debug, metadata, entry.id(next), LONGEST_CHAIN).unwrap_or(self.own);
        let further = self.caller(debug, metadata, outer, entry.id(next + 1), depth - 1);
        let node = metadata.distinct(location_text(debug.literal(entry, 0), column, outer.node, further));
        self.call_sites.insert(id, node);
        Some(node)
    }

    fn record(
        &mut self,
        debug: &mut Debug,
        metadata: &mut Metadata,
        entry: Entry,
        kind: &'static str,
    ) -> Option<Record> {
        let variable = debug.entry(entry.id(0)).filter(|variable| variable.kind == Some(Kind::DebugLocalVariable))?;
        let scope = self.find_scope(debug, metadata, variable.id(5), LONGEST_CHAIN)?;
        let inlined_at = match scope.subprogram {
            subprogram if subprogram == self.scope.subprogram => self.inlined_at,
            subprogram if subprogram == self.own.node => None,
            _ => return None,
        };
        let ty = debug.ty(metadata, variable.id(1))?;
        let expression = debug.expression(entry.id(2), debug.size(debug.entry(variable.id(1))?))?;
        let (declaration, _) = debug.declaration(metadata, variable);
        let argument = u16::try_from(debug.literal(variable, 7)).unwrap_or(0);
        let node = metadata
            .shared(format!("!DILocalVariable({declaration}, arg: {argument}, scope: {}, type: {ty})", scope.node));
        let location = metadata.shared(location_text(
            debug.literal(variable, 3),
            debug.literal(variable, 4),
            scope.node,
            inlined_at,
        ));
        Some(Record { kind, value: entry.id(1), description: format!("{node}, {expression}, {location}") })
    }
}
