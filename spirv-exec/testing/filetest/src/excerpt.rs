//! Cuts lowered code down to what a test is about.

use regex_lite::{Captures, Regex};

/// The code for the values and the ends of blocks that `parts` lists, or all. Names are numbered afresh, so that a change
/// elsewhere leaves the excerpt alone.
pub fn of_lowered(listing: &str, parts: &str) -> String {
    let (mut is_wanted, mut excerpt) = (parts.is_empty(), String::new());
    for line in listing.lines() {
        if let Some(comment) = line.strip_prefix("  ; ").filter(|_| !parts.is_empty()) {
            is_wanted = parts.split(',').any(|part| comment.split(' ').next() == Some(part));
        }
        if is_wanted {
            excerpt += line;
            excerpt.push('\n');
        }
    }
    let mut seen = Vec::new();
    let renumber = |found: &Captures| {
        let (sigil, name) = (&found[1], found[2].to_string());
        let index = seen.iter().position(|other| *other == name).unwrap_or(seen.len());
        if index == seen.len() {
            seen.push(name);
        }
        format!("{sigil}{}{index}", if found[2].starts_with('b') { "L" } else { "" })
    };
    let names = Regex::new(r"(?m)(%|^)([bvt][0-9][0-9.]*)").expect("the pattern is valid");
    names.replace_all(&excerpt, renumber).into_owned()
}
