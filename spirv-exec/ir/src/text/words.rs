//! One line of the text form, as words. Commas count as spaces, and `#` starts a comment.

use crate::Id;
use std::fmt::Display;
use std::str::FromStr;

pub type Result<T> = std::result::Result<T, String>;

/// Bounds the tables that a number in the text can ask for.
const MAX_ID: usize = 1 << 24;

#[derive(Clone, Copy)]
pub struct Words<'a>(pub &'a str);

/// An id such as `v3`, with the prefix that its type prints.
pub fn parse_id<I: Id + Display>(word: &str) -> Option<I> {
    let index = word.trim_start_matches(char::is_alphabetic).parse().ok().filter(|&index| index < MAX_ID)?;
    Some(I::from_index(index)).filter(|id| id.to_string() == word)
}

impl<'a> Words<'a> {
    fn skip_spaces(&mut self) {
        self.0 = self.0.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
    }

    /// Empty at the end of the line.
    pub fn next(&mut self) -> &'a str {
        self.skip_spaces();
        let length = match self.0.starts_with(['[', ']']) {
            true => 1,
            false => self.0.find(|c: char| c.is_whitespace() || ",[]#".contains(c)).unwrap_or(self.0.len()),
        };
        let word;
        (word, self.0) = self.0.split_at(length);
        word
    }

    /// Takes the next word if `read` accepts it.
    pub fn maybe<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(ahead.next()).inspect(|_| *self = ahead)
    }

    pub fn require<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.maybe(read).ok_or_else(|| match self.next() {
            "" => format!("expected {what} before the end of the line"),
            word => format!("expected {what}, found `{word}`"),
        })
    }

    pub fn accept(&mut self, keyword: &str) -> bool {
        self.maybe(|word| (word == keyword).then_some(())).is_some()
    }

    pub fn expect(&mut self, keyword: &str) -> Result<()> {
        self.require(&format!("`{keyword}`"), |word| (word == keyword).then_some(()))
    }

    pub fn is_at_end(mut self) -> bool {
        self.next().is_empty()
    }

    pub fn end(&mut self) -> Result<()> {
        self.require("the end of the line", |word| word.is_empty().then_some(()))
    }

    pub fn optional<T: FromStr>(&mut self) -> Option<T> {
        self.maybe(|word| word.parse().ok())
    }

    pub fn parse<T: FromStr>(&mut self, what: &str) -> Result<T> {
        self.require(what, |word| word.parse().ok())
    }

    /// A keyword and its number.
    pub fn field<T: FromStr>(&mut self, keyword: &str) -> Result<T> {
        self.expect(keyword)?;
        self.parse("a number")
    }

    pub fn id<I: Id + Display>(&mut self) -> Result<I> {
        self.require(&format!("a name such as `{}`", I::from_index(0)), parse_id)
    }

    /// The id of the next item of a table that has `count`.
    pub fn new_id<I: Id + Display>(&mut self, count: usize) -> Result<()> {
        self.expect(&I::from_index(count).to_string())
    }

    pub fn string(&mut self) -> Result<String> {
        self.skip_spaces();
        let mut strings = serde_json::Deserializer::from_str(self.0).into_iter();
        let string = strings.next().and_then(|string| string.ok()).ok_or("expected a quoted string")?;
        self.0 = &self.0[strings.byte_offset()..];
        Ok(string)
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("[")?;
        std::iter::from_fn(|| (!self.accept("]")).then(|| item(self))).collect()
    }
}
