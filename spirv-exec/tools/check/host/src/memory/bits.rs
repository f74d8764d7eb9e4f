//! Bitmaps with one bit for each byte.

use super::PAGE;
use std::ops::Range;

pub type PageBits = [u64; PAGE as usize / 64];

/// The words that hold a range of bits, each with the mask of those bits.
#[inline]
pub fn words(bits: Range<u64>) -> impl Iterator<Item = (usize, u64)> {
    (bits.start / 64..bits.end.div_ceil(64)).map(move |word| {
        let (below, above) = (bits.start.saturating_sub(word * 64), (word * 64 + 64).saturating_sub(bits.end));
        (word as usize, (u64::MAX << below) & (u64::MAX >> above))
    })
}

/// The pages that hold a range of addresses, each with the offsets in it.
#[inline]
pub fn pages(bytes: Range<u64>) -> impl Iterator<Item = (u64, Range<u64>)> {
    (bytes.start / PAGE..bytes.end.div_ceil(PAGE))
        .map(move |page| (page, bytes.start.saturating_sub(page * PAGE)..PAGE.min(bytes.end - page * PAGE)))
}

pub fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_and_pages_cover_exactly_their_range() {
        for range in [0..0, 5..5, 0..64, 3..9, 60..200, 64..128, 4090..8200] {
            let in_words = words(range.clone()).flat_map(|(word, mask)| {
                (0..64).filter(move |bit| mask >> bit & 1 != 0).map(move |bit| word as u64 * 64 + bit)
            });
            assert!(in_words.eq(range.clone()));
            assert!(pages(range.clone()).flat_map(|(page, offsets)| offsets.map(move |at| page * PAGE + at)).eq(range));
        }
    }
}
