//! OpenCL C's `printf`. Each conversion is checked here, and then done for each component by the C library.

use std::ffi::{CString, c_char, c_int};

/// The largest field width or precision.
const MAX_FIELD: u32 = 1 << 16;

/// The length modifiers, the longest first, with the bits of an integer.
const LENGTHS: [(&[u8], u32); 8] =
    [(b"hh", 8), (b"hl", 32), (b"ll", 64), (b"h", 16), (b"l", 64), (b"z", 64), (b"t", 64), (b"j", 64)];

struct Conversion<'a> {
    /// The flags, the width and the precision, which mean the same in C.
    options: &'a [u8],
    components: usize,
    bits: u32,
    letter: u8,
}

/// Appends the text. At an invalid conversion or a missing argument, appends the rest of the format and fails.
///
/// # Safety
/// Each word that `%s` takes must be null or the address of a C string.
pub unsafe fn format(mut format: &[u8], mut words: &[u64], text: &mut Vec<u8>) -> Option<()> {
    let _locale = CLocale::enter();
    while let Some(percent) = memchr::memchr(b'%', format) {
        text.extend(&format[..percent]);
        let parsed = Conversion::parse(&format[percent + 1..]);
        let Some((conversion, rest)) = parsed.filter(|(conversion, _)| conversion.components <= words.len()) else {
            text.extend(&format[percent..]);
            return None;
        };
        if conversion.letter == b'%' {
            text.push(b'%');
        }
        for (index, &word) in words.split_off(..conversion.components)?.iter().enumerate() {
            if index > 0 {
                text.push(b',');
            }
            // SAFETY: the caller vouches for strings.
            unsafe { conversion.write(word, text) }?;
        }
        format = rest;
    }
    text.extend(format);
    Some(())
}

impl<'a> Conversion<'a> {
    /// Reads what follows a `%`, and gives the rest of the format.
    fn parse(text: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let mut rest = &text[text.iter().take_while(|byte| b"-+ #0".contains(byte)).count()..];
        number(&mut rest)?;
        if skip(&mut rest, b".") {
            number(&mut rest)?;
        }
        let options = &text[..text.len() - rest.len()];
        let vector = if skip(&mut rest, b"v") { Some(number(&mut rest)?) } else { None };
        let bits = LENGTHS.iter().find(|(modifier, _)| skip(&mut rest, modifier)).map_or(32, |(_, bits)| *bits);
        let letter = *rest.split_off_first()?;
        let components = match (vector, letter) {
            (None, b'%') => 0,
            (None, b'c' | b's' | b'p') => 1,
            (None | Some(2 | 3 | 4 | 8 | 16), _) if b"diouxXfFeEgGaA".contains(&letter) => vector.unwrap_or(1),
            _ => return None,
        };
        Some((Self { options, components: components as usize, bits, letter }, rest))
    }

    unsafe fn write(&self, word: u64, text: &mut Vec<u8>) -> Option<()> {
        let length: &[u8] = if b"diouxX".contains(&self.letter) { b"ll" } else { b"" };
        let format = CString::new([b"%", self.options, length, &[self.letter]].concat()).ok()?;
        let unused = 64 - self.bits;
        // SAFETY: the format has one conversion, and each arm passes the type that it takes.
        let print = |to: *mut c_char, room: usize| unsafe {
            let format = format.as_ptr();
            match self.letter {
                b'd' | b'i' => libc::snprintf(to, room, format, (word << unused) as i64 >> unused),
                b'o' | b'u' | b'x' | b'X' => libc::snprintf(to, room, format, word << unused >> unused),
                b'c' => libc::snprintf(to, room, format, c_int::from(word as u8)),
                b's' if word == 0 => libc::snprintf(to, room, format, c"(null)".as_ptr()),
                b's' | b'p' => libc::snprintf(to, room, format, word as *const c_char),
                _ => libc::snprintf(to, room, format, f64::from_bits(word)),
            }
        };
        let mut room = 64;
        loop {
            text.try_reserve(room).ok()?;
            let length = usize::try_from(print(text.spare_capacity_mut().as_mut_ptr().cast(), room)).ok()?;
            if length < room {
                // SAFETY: snprintf has written this many bytes.
                unsafe { text.set_len(text.len() + length) };
                return Some(());
            }
            room = length + 1;
        }
    }
}

fn skip(text: &mut &[u8], prefix: &[u8]) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

/// Takes the leading digits; none give 0.
fn number(text: &mut &[u8]) -> Option<u32> {
    let digits = text.split_off(..text.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
    digits
        .iter()
        .try_fold(0, |value, digit| Some(value * 10 + u32::from(digit - b'0')).filter(|&value| value <= MAX_FIELD))
}

/// Keeps the application's decimal comma out of a kernel's output, on this thread only.
struct CLocale {
    own: libc::locale_t,
    before: libc::locale_t,
}

impl CLocale {
    fn enter() -> Option<Self> {
        // SAFETY: the name is a C string, and only a valid locale is installed.
        unsafe {
            let own = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), std::ptr::null_mut());
            (!own.is_null()).then(|| Self { own, before: libc::uselocale(own) })
        }
    }
}

impl Drop for CLocale {
    fn drop(&mut self) {
        // SAFETY: our locale is out of use before it is freed.
        unsafe {
            libc::uselocale(self.before);
            libc::freelocale(self.own);
        }
    }
}

#[cfg(test)]
mod tests {
    fn format(format: &[u8], words: &[u64]) -> (String, bool) {
        let mut text = Vec::new();
        // SAFETY: the tests pass C strings for `%s`.
        let succeeded = unsafe { super::format(format, words, &mut text) }.is_some();
        (String::from_utf8_lossy(&text).into(), succeeded)
    }

    #[test]
    fn conversions_follow_the_specification() {
        let (real, word) = (f64::to_bits, c"word".as_ptr() as u64);
        let cases: &[(&str, &[u64], &str)] = &[
            ("%d %u %ld %hhd %hu", &[0xffff_ffff, 0xffff_ffff, u64::MAX, 0x1f9, 0x10001], "-1 4294967295 -1 -7 1"),
            ("%5d|%-5d|%+05d|% d|%.3d|%.0d|", &[7, 7, 7, 7, 7, 0], "    7|7    |+0007| 7|007||"),
            ("%#o %#X 100%%", &[8, 255], "010 0XFF 100%"),
            ("%#v4hhx %v2hd", &[0xfa, 0xfb, 0, 0xfd, 0xffff, 2], "0xfa,0xfb,0,0xfd -1,2"),
            ("%2.2v3hlf", &[real(1.0), real(-2.5), real(3.125)], "1.00,-2.50,3.12"),
            (
                "%a %.1A %e %G",
                &[real(0.75), real(1.0), real(1234.5), real(1e-10)],
                "0x1.8p-1 0X1.0P+0 1.234500e+03 1E-10",
            ),
            ("%f %F", &[real(f64::NEG_INFINITY), real(f64::NAN)], "-inf NAN"),
            ("%s|%6.2s|%-3c|%s|%p", &[word, word, 0x141, 0, 0x10], "word|    wo|A  |(null)|0x10"),
            ("é%100d", &[1], &format!("é{:100}", 1)),
        ];
        for (text, words, expected) in cases {
            assert_eq!(format(text.as_bytes(), words), (expected.to_string(), true));
        }
    }

    #[test]
    fn what_is_invalid_is_printed_as_it_stands() {
        for text in ["a %n", "a %*d", "a %v5hld", "a %v2s", "a %", "a %99999999999d", "a %v2hld", "a %1$d"] {
            assert_eq!(format(text.as_bytes(), &[1]), (text.into(), false));
        }
    }

    #[test]
    fn fuzzed_formats_keep_their_plain_start() {
        let words = [c"word".as_ptr() as u64; 20];
        softwarp_fuzz::seeds(5000, |random| {
            let text = softwarp_fuzz::damaged(&["x%-+ #012.5v16hhd %s%%", "%10.3v3hlf %c %p %lu %#a\n"], random);
            let plain = text.split(|&byte| byte == b'%').next().unwrap();
            let (printed, is_valid) = format(&text, &words);
            assert!(printed.starts_with(&*String::from_utf8_lossy(plain)) || !plain.is_ascii());
            is_valid
        });
    }
}
