//! Reads the types and scopes of source variables, for the debugger.

use rustc_hash::FxHashMap;
use softwarp_abi::symbols::{Member, SourceType, SourceTypeKind, TypeId};
use softwarp_llvm::Node;

// The operands of LLVM's debug nodes.
const NAME: usize = 2;
const BASE_TYPE: usize = 5;
const ELEMENTS: usize = 6;
const VARIABLE_NAME: usize = 1;
const VARIABLE_TYPE: usize = 3;

// DWARF's tags.
const ARRAY: u16 = 0x01;
const CLASS: u16 = 0x02;
const ENUMERATION: u16 = 0x04;
const MEMBER: u16 = 0x0d;
const POINTER: u16 = 0x0f;
const REFERENCE: u16 = 0x10;
const STRUCTURE: u16 = 0x13;
const TYPEDEF: u16 = 0x16;
const UNION: u16 = 0x17;
const INHERITANCE: u16 = 0x1c;
const BASIC: u16 = 0x24;
const RVALUE_REFERENCE: u16 = 0x42;
/// `const`, `volatile`, `restrict` and `_Atomic`.
const QUALIFIERS: [u16; 4] = [0x26, 0x35, 0x37, 0x47];

const ENCODINGS: [(&str, SourceTypeKind); 4] = [
    ("DW_ATE_boolean", SourceTypeKind::Bool),
    ("DW_ATE_float", SourceTypeKind::Real),
    ("DW_ATE_signed", SourceTypeKind::Signed),
    ("DW_ATE_", SourceTypeKind::Unsigned),
];

#[derive(Default)]
pub struct TypeReader<'m> {
    ids: FxHashMap<Option<Node<'m>>, TypeId>,
    /// Typedefs, with the types that they name, which may have been unfinished when they were met.
    aliases: Vec<(TypeId, TypeId)>,
    types: Vec<SourceType>,
}

impl<'m> TypeReader<'m> {
    /// The name and the type of a local or global variable.
    pub fn variable(&mut self, variable: Node<'m>) -> (String, TypeId) {
        (variable.text(VARIABLE_NAME), self.read(variable.operand(VARIABLE_TYPE).node()))
    }

    pub fn finish(mut self) -> Vec<SourceType> {
        for &(alias, named) in &self.aliases {
            (self.types[alias].size, self.types[alias].kind) = (self.types[named].size, self.types[named].kind.clone());
        }
        self.types
    }

    fn read(&mut self, node: Option<Node<'m>>) -> TypeId {
        if let Some(&id) = self.ids.get(&node) {
            return id;
        }
        let id = self.types.len();
        self.ids.insert(node, id);
        let name = node.map_or("void".into(), |node| node.text(NAME));
        self.types.push(SourceType { name, ..SourceType::default() });
        if let Some(node) = node {
            self.types[id] = self.describe(node, id);
        }
        id
    }

    fn describe(&mut self, node: Node<'m>, id: TypeId) -> SourceType {
        let (name, size) = (self.types[id].name.clone(), node.size());
        let mut base = || self.read(node.operand(BASE_TYPE).node());
        let kind = match node.dwarf_tag() {
            BASIC => {
                let text = node.to_string();
                ENCODINGS.into_iter().find(|(encoding, _)| text.contains(encoding)).unwrap_or_default().1
            }
            tag @ (POINTER | REFERENCE | RVALUE_REFERENCE) => {
                let target = base();
                let (sign, kind) = if tag == POINTER {
                    ('*', SourceTypeKind::Pointer(target))
                } else {
                    ('&', SourceTypeKind::Reference(target))
                };
                return SourceType { name: format!("{}{sign}", self.types[target].name), size: 8, kind };
            }
            tag if tag == TYPEDEF || QUALIFIERS.contains(&tag) => {
                let named = base();
                self.aliases.push((id, named));
                let named = self.types[named].clone();
                return if name.is_empty() { named } else { SourceType { name, ..named } };
            }
            ARRAY => {
                let element = base();
                return SourceType { size, ..self.array(node, element) };
            }
            ENUMERATION => SourceTypeKind::Signed,
            STRUCTURE | CLASS | UNION => {
                SourceTypeKind::Record(elements(node).into_iter().filter_map(|it| self.member(it)).collect())
            }
            _ => SourceTypeKind::Opaque,
        };
        SourceType { name, size, kind }
    }

    /// An array of several dimensions becomes an array of arrays.
    fn array(&mut self, node: Node<'m>, mut element: TypeId) -> SourceType {
        let is_vector = node.to_string().contains("DIFlagVector");
        let (base, mut dimensions) = (self.types[element].name.clone(), String::new());
        for range in elements(node).into_iter().rev() {
            let count = range.operand(0).integer().unwrap_or(0);
            dimensions = format!("[{count}]{dimensions}");
            let size = self.types[element].size.saturating_mul(count);
            let kind = SourceTypeKind::Array { element, count, is_vector };
            element = self.types.len();
            self.types.push(SourceType { name: format!("{base}{dimensions}"), size, kind });
        }
        self.types[element].clone()
    }

    fn member(&mut self, node: Node<'m>) -> Option<Member> {
        if ![MEMBER, INHERITANCE].contains(&node.dwarf_tag()) {
            return None;
        }
        let text = node.to_string();
        // A bit field is shown as opaque rather than with its neighbours' bits.
        let ty = node.operand(BASE_TYPE).node().filter(|_| !text.contains("DIFlagBitField"));
        (!text.contains("DIFlagStaticMember")).then(|| Member {
            name: node.text(NAME),
            offset: node.offset(),
            ty: self.read(ty),
        })
    }
}

fn elements(node: Node<'_>) -> Vec<Node<'_>> {
    let list = node.operand(ELEMENTS).node().map(Node::operands).unwrap_or_default();
    list.iter().map_while(|element| element.node()).collect()
}
