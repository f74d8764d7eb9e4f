//! Reads the types and scopes of source variables, for the debugger.

use crate::llvm::{Meta, Module};
use rustc_hash::FxHashMap;
use softwarp_abi::symbols::{Member, Shape, SourceType, TypeId};

// The operands of LLVM's debug nodes.
const NAME: u32 = 2;
const BASE_TYPE: u32 = 5;
const ELEMENTS: u32 = 6;
const VARIABLE_NAME: u32 = 1;
const VARIABLE_TYPE: u32 = 3;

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

const ENCODINGS: [(&str, Shape); 4] = [
    ("DW_ATE_boolean", Shape::Bool),
    ("DW_ATE_float", Shape::Real),
    ("DW_ATE_signed", Shape::Signed),
    ("DW_ATE_", Shape::Unsigned),
];

pub struct TypeReader<'m> {
    module: Module<'m>,
    ids: FxHashMap<Option<Meta<'m>>, TypeId>,
    /// Typedefs, with the types that they name, which may have been unfinished when they were met.
    aliases: Vec<(TypeId, TypeId)>,
    types: Vec<SourceType>,
}

impl<'m> TypeReader<'m> {
    pub fn new(module: Module<'m>) -> Self {
        Self { module, ids: FxHashMap::default(), aliases: Vec::new(), types: Vec::new() }
    }

    /// The name and the type of a local or global variable.
    pub fn variable(&mut self, variable: Meta<'m>) -> (String, TypeId) {
        (self.module.node_text(variable, VARIABLE_NAME), self.read(self.module.node(variable, VARIABLE_TYPE)))
    }

    pub fn finish(mut self) -> Vec<SourceType> {
        for &(alias, named) in &self.aliases {
            (self.types[alias].size, self.types[alias].shape) =
                (self.types[named].size, self.types[named].shape.clone());
        }
        self.types
    }

    fn read(&mut self, node: Option<Meta<'m>>) -> TypeId {
        if let Some(&id) = self.ids.get(&node) {
            return id;
        }
        let id = self.types.len();
        self.ids.insert(node, id);
        let name = node.map_or("void".into(), |node| self.module.node_text(node, NAME));
        self.types.push(SourceType { name, ..SourceType::default() });
        if let Some(node) = node {
            self.types[id] = self.describe(node, id);
        }
        id
    }

    fn describe(&mut self, node: Meta<'m>, id: TypeId) -> SourceType {
        let (name, size) = (self.types[id].name.clone(), node.size_and_offset().0);
        let mut base = || self.read(self.module.node(node, BASE_TYPE));
        let shape = match node.tag() {
            BASIC => {
                let text = self.module.node_source(node);
                ENCODINGS.into_iter().find(|(encoding, _)| text.contains(encoding)).unwrap_or_default().1
            }
            tag @ (POINTER | REFERENCE | RVALUE_REFERENCE) => {
                let target = base();
                let (sign, shape) =
                    if tag == POINTER { ('*', Shape::Pointer(target)) } else { ('&', Shape::Reference(target)) };
                return SourceType { name: format!("{}{sign}", self.types[target].name), size: 8, shape };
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
            ENUMERATION => Shape::Signed,
            STRUCTURE | CLASS | UNION => {
                Shape::Record(self.elements(node).into_iter().filter_map(|it| self.member(it)).collect())
            }
            _ => Shape::Opaque,
        };
        SourceType { name, size, shape }
    }

    fn elements(&self, node: Meta<'m>) -> Vec<Meta<'m>> {
        let list = self.module.node(node, ELEMENTS);
        (0..).map_while(|index| self.module.node(list?, index)).collect()
    }

    /// An array of several dimensions becomes an array of arrays.
    fn array(&mut self, node: Meta<'m>, mut element: TypeId) -> SourceType {
        let is_vector = self.module.node_source(node).contains("DIFlagVector");
        let (base, mut dimensions) = (self.types[element].name.clone(), String::new());
        for range in self.elements(node).into_iter().rev() {
            let count = self.module.node_operand(range, 0).and_then(|count| count.as_u64()).unwrap_or(0);
            dimensions = format!("[{count}]{dimensions}");
            let size = self.types[element].size.saturating_mul(count);
            let shape = Shape::Array { element, count, is_vector };
            element = self.types.len();
            self.types.push(SourceType { name: format!("{base}{dimensions}"), size, shape });
        }
        self.types[element].clone()
    }

    fn member(&mut self, node: Meta<'m>) -> Option<Member> {
        if ![MEMBER, INHERITANCE].contains(&node.tag()) {
            return None;
        }
        let text = self.module.node_source(node);
        // A bit field is shown as opaque rather than with its neighbours' bits.
        let ty = self.module.node(node, BASE_TYPE).filter(|_| !text.contains("DIFlagBitField"));
        (!text.contains("DIFlagStaticMember")).then(|| Member {
            name: self.module.node_text(node, NAME),
            offset: node.size_and_offset().1,
            ty: self.read(ty),
        })
    }
}
