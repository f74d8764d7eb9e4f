//! The built-in functions of OpenCL C, as pieces of bitcode with an index.
//!
//! `docs/contributing/builtins.md` has the conventions.
#![forbid(unsafe_code)]

include!(concat!(env!("OUT_DIR"), "/index.rs"));

/// The bitcode of one source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Piece(u16);

impl Piece {
    pub fn bitcode(self) -> &'static [u8] {
        PIECES[usize::from(self.0)]
    }
}

/// The symbols that begin with `prefix`, in alphabetical order.
pub fn symbols(prefix: &str) -> impl Iterator<Item = (&'static str, Piece)> {
    let first = SYMBOLS.partition_point(|(symbol, _)| *symbol < prefix);
    let matching = SYMBOLS[first..].iter().take_while(move |(symbol, _)| symbol.starts_with(prefix));
    matching.map(|&(symbol, piece)| (symbol, Piece(piece)))
}

/// The piece that defines exactly this symbol.
pub fn piece_of(symbol: &str) -> Option<Piece> {
    symbols(symbol).next().filter(|(found, _)| *found == symbol).map(|(_, piece)| piece)
}
