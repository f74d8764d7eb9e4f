//! Source text that knows how to get simpler. `⟦full¦simpler⟧` marks a part that may be replaced, and the kernel stays
//! well defined whichever parts are.

use std::fmt::Display;
use std::ops::Range;

const OPEN: char = '⟦';
const DIVIDE: char = '¦';
const CLOSE: char = '⟧';

pub fn choice(full: impl Display, simpler: impl Display) -> String {
    format!("{OPEN}{full}{DIVIDE}{simpler}{CLOSE}")
}

pub fn optional(full: impl Display) -> String {
    choice(full, "")
}

/// The place of each choice and its simpler text, in the order in which they open.
pub fn choices(text: &str) -> Vec<(Range<usize>, &str)> {
    let (mut all, mut open, mut simpler) = (Vec::new(), Vec::new(), 0);
    for (at, mark) in text.char_indices() {
        match mark {
            OPEN => open.push(at),
            DIVIDE => simpler = at + DIVIDE.len_utf8(),
            CLOSE => all.extend(open.pop().map(|start| (start..at + CLOSE.len_utf8(), &text[simpler..at]))),
            _ => {}
        }
    }
    all.sort_by_key(|(place, _)| place.start);
    all
}

/// The full text without marks, indented by its braces.
pub fn render(text: &str) -> String {
    let full = text.split(CLOSE).map(|piece| piece.split(DIVIDE).next().unwrap_or(piece)).collect::<String>();
    let (mut source, mut depth) = (String::new(), 0);
    for line in full.replace(OPEN, "").lines().map(str::trim).filter(|line| !line.is_empty()) {
        depth -= usize::from(line.starts_with('}') && depth > 0);
        source += &format!("{:indent$}{line}\n", "", indent = 2 * depth);
        depth += usize::from(line.ends_with('{'));
    }
    source
}
