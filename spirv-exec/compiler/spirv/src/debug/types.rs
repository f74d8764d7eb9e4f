//! The types of source variables. They refer to one another in cycles, so each is numbered first and written later.

use super::entry::Entry;
use super::{Debug, Kind, LONGEST_CHAIN};
use crate::input::{DebugDialect, Id};
use crate::llvm::{Metadata, Node, Quoted, list};

const ENCODINGS: [&str; 8] =
    ["unsigned", "address", "boolean", "float", "signed", "signed_char", "unsigned", "unsigned_char"];
const QUALIFIERS: [&str; 4] = ["const", "volatile", "restrict", "atomic"];
const COMPOSITES: [&str; 3] = ["class", "structure", "union"];
const STATIC_MEMBER: u32 = 0x200;
const REFERENCE: u32 = 0x800 | 0x1000;

fn choose(names: &[&'static str], index: u32) -> &'static str {
    names.get(index as usize).unwrap_or(&names[0])
}

/// The type that this one renames, qualifies, repeats or points at.
fn base(entry: Entry) -> Option<Id> {
    match entry.kind? {
        Kind::DebugTypePointer | Kind::DebugTypeQualifier | Kind::DebugTypeArray | Kind::DebugTypeVector => {
            Some(entry.id(0))
        }
        Kind::DebugTypedef | Kind::DebugTypeEnum => Some(entry.id(1)),
        _ => None,
    }
}

impl<'m> Debug<'m> {
    /// `None` for `void`, for what is no type of data, and for a type that is its own base.
    pub(super) fn ty(&mut self, metadata: &mut Metadata, id: Id) -> Option<Node> {
        if let Some(&node) = self.types.get(&id) {
            return Some(node);
        }
        let entry = self.entry(id)?;
        let is_type = base(entry).is_some() || matches!(entry.kind?, Kind::DebugTypeBasic | Kind::DebugTypeComposite);
        if !is_type || self.bases(entry).nth(LONGEST_CHAIN).is_some() {
            return None;
        }
        let node = metadata.reserve();
        self.types.insert(id, node);
        self.unwritten_types.push((entry, node));
        Some(node)
    }

    fn bases(&self, entry: Entry<'m>) -> impl Iterator<Item = Entry<'m>> {
        std::iter::successors(Some(entry), |&entry| self.entry(base(entry)?))
    }

    fn type_or_null(&mut self, metadata: &mut Metadata, id: Id) -> String {
        self.ty(metadata, id).map_or("null".into(), |node| node.to_string())
    }

    pub(super) fn write_types(&mut self, metadata: &mut Metadata) {
        while let Some((entry, node)) = self.unwritten_types.pop() {
            let content = self.describe_type(metadata, entry);
            metadata.define(node, content);
        }
    }

    fn describe_type(&mut self, metadata: &mut Metadata, entry: Entry<'m>) -> String {
        let base = self.type_or_null(metadata, base(entry).unwrap_or(0));
        let (name, size) = (self.name(entry), self.size(entry));
        let derived = |tag: &str, more: &str| format!("!DIDerivedType(tag: DW_TAG_{tag}, baseType: {base}{more})");
        let composite = |tag: &str, elements: String, more: &str| {
            format!("!DICompositeType(tag: DW_TAG_{tag}_type, size: {size}, elements: !{{{elements}}}, {more})")
        };
        match entry.kind {
            Some(Kind::DebugTypePointer) if self.literal(entry, 2) & REFERENCE != 0 => {
                derived("reference_type", ", size: 64")
            }
            Some(Kind::DebugTypePointer) => derived("pointer_type", ", size: 64"),
            Some(Kind::DebugTypeQualifier) => {
                derived(&format!("{}_type", choose(&QUALIFIERS, self.literal(entry, 1))), "")
            }
            Some(Kind::DebugTypedef) => derived("typedef", &format!(", name: {name}")),
            Some(Kind::DebugTypeArray | Kind::DebugTypeVector) if base != "null" => {
                let ranges = list(self.counts(entry).iter().map(|count| format!("!DISubrange(count: {count})")));
                let flag = if entry.kind == Some(Kind::DebugTypeVector) { "DIFlagVector" } else { "0" };
                composite("array", ranges, &format!("baseType: {base}, flags: {flag}"))
            }
            Some(Kind::DebugTypeEnum) => {
                composite("enumeration", self.enumerators(entry), &format!("name: {name}, baseType: {base}"))
            }
            Some(Kind::DebugTypeComposite) => {
                let members = list(entry.rest(9).iter().filter_map(|&member| self.member(metadata, member)));
                composite(choose(&COMPOSITES, self.literal(entry, 1)), members, &format!("name: {name}"))
            }
            _ => format!(
                "!DIBasicType(name: {name}, size: {size}, encoding: DW_ATE_{})",
                choose(&ENCODINGS, self.literal(entry, 2))
            ),
        }
    }

    /// The lengths of a vector or of an array's dimensions.
    fn counts(&self, entry: Entry) -> Vec<u32> {
        if entry.kind == Some(Kind::DebugTypeVector) {
            return vec![self.literal(entry, 1)];
        }
        let mut counts = entry.rest(1);
        // The LLVM translator appends a lower bound for each dimension, which in OpenCL's languages is zero.
        let is_zero = |id: &Id| self.numbers.get(id) == Some(&0);
        if counts.len().is_multiple_of(2) && counts[counts.len() / 2..].iter().all(is_zero) {
            counts = &counts[..counts.len() / 2];
        }
        let count = |&id: &Id| match self.entry(id) {
            Some(subrange) if entry.dialect == DebugDialect::Shader200 => self.constant(subrange, 2) as u32,
            _ => self.numbers.get(&id).map_or(0, |&count| count as u32),
        };
        counts.iter().map(count).collect()
    }

    /// In bits.
    pub(super) fn size(&self, entry: Entry<'m>) -> u64 {
        let mut repeats: u64 = 1;
        for entry in self.bases(entry).take(LONGEST_CHAIN) {
            let bits = match entry.kind {
                Some(Kind::DebugTypeBasic) => self.constant(entry, 1),
                Some(Kind::DebugTypeEnum) => self.constant(entry, 6),
                Some(Kind::DebugTypeComposite) => self.constant(entry, 7),
                Some(Kind::DebugTypePointer) => 64,
                Some(Kind::DebugTypeVector) => {
                    repeats = repeats.saturating_mul(u64::from(self.literal(entry, 1)).next_power_of_two());
                    continue;
                }
                Some(Kind::DebugTypeArray) => {
                    repeats =
                        self.counts(entry).iter().fold(repeats, |total, &count| total.saturating_mul(count.into()));
                    continue;
                }
                _ => continue,
            };
            return repeats.saturating_mul(bits);
        }
        0
    }

    fn enumerators(&self, entry: Entry) -> String {
        list(entry.rest(8).as_chunks().0.iter().map(|&[value, name]| {
            let value = self.numbers.get(&value).copied().unwrap_or(0) as i64;
            format!("!DIEnumerator(name: {}, value: {value})", Quoted(self.string(name)))
        }))
    }

    /// A field or a base class. OpenCL's dialect has one more operand in each, for the enclosing type.
    fn member(&mut self, metadata: &mut Metadata, id: Id) -> Option<String> {
        let entry = self.entry(id)?;
        let extra = usize::from(entry.has_literals());
        let (fields, ty, offset) = match entry.kind? {
            Kind::DebugTypeMember if self.literal(entry, 7 + extra) & STATIC_MEMBER == 0 => {
                let size = self.constant(entry, 6 + extra);
                (format!("DW_TAG_member, name: {}, size: {size}", self.name(entry)), entry.id(1), 5 + extra)
            }
            Kind::DebugTypeInheritance => ("DW_TAG_inheritance".into(), entry.id(extra), 1 + extra),
            _ => return None,
        };
        let (ty, offset) = (self.ty(metadata, ty)?, self.constant(entry, offset));
        Some(metadata.shared(format!("!DIDerivedType(tag: {fields}, baseType: {ty}, offset: {offset})")).to_string())
    }
}
