//! Splits build options into words.
//!
//! No shell has seen them, and kernels need `-D SEPARATOR=','` and `-D END='\n'` to arrive as they are written. So
//! apostrophes and backslashes are plain characters, but for these cases:
//!
//! | text | meaning |
//! | --- | --- |
//! | `'...'` at the start of a word, or right after `-D`, `-U` or `-I` | groups, and is dropped |
//! | `"..."` anywhere | the same; within it, `\"` and `\\` stand for one character |
//! | `\"`, or `\` before a space | that character |
//! | a character constant such as `' '` or `'"'` | itself |

/// `None` if a quote is not closed.
pub fn split(text: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut rest = skip_space(text);
    while !rest.is_empty() {
        let (word, after) = first_word(rest)?;
        words.push(word);
        rest = skip_space(after);
    }
    Some(words)
}

/// A backslash may join two lines.
fn skip_space(text: &str) -> &str {
    let mut rest = text.trim_ascii_start();
    while let Some(after) = rest.strip_prefix('\\').filter(|after| after.starts_with(['\r', '\n'])) {
        rest = after.trim_ascii_start();
    }
    rest
}

/// Also gives the text after it.
fn first_word(mut rest: &str) -> Option<(String, &str)> {
    let mut word = String::new();
    while let Some(next) = rest.chars().next().filter(|next| !next.is_ascii_whitespace()) {
        let after = &rest[next.len_utf8()..];
        let starts_value = matches!(word.as_str(), "" | "-D" | "-U" | "-I");
        let (part, remaining) = match next {
            '"' => {
                rest = double_quoted(after, &mut word)?;
                continue;
            }
            '\'' if starts_value => after.split_once('\'')?,
            '\'' => rest.split_at(character_constant_length(rest).unwrap_or(1)),
            '\\' if after.starts_with(['"', ' ']) => after.split_at(1),
            '\\' if after.starts_with(['\r', '\n']) => break,
            '\\' if after.starts_with('\\') => rest.split_at(2),
            _ => rest.split_at(next.len_utf8()),
        };
        word += part;
        rest = remaining;
    }
    Some((word, rest))
}

/// Appends the text up to the closing quote, and gives what follows that.
fn double_quoted<'t>(text: &'t str, word: &mut String) -> Option<&'t str> {
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            '"' => return Some(characters.as_str()),
            '\\' if characters.as_str().starts_with(['"', '\\']) => word.extend(characters.next()),
            other => word.push(other),
        }
    }
}

/// For text that starts with one ASCII character, escaped or not, between apostrophes.
fn character_constant_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'\'', b'\\', _, b'\'', ..] => Some(4),
        [b'\'', _, b'\'', ..] => Some(3),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn quotes_group_where_they_open_a_word_and_apostrophes_inside_one_stay() {
        let cases: [(&str, &[&str]); 10] = [
            (r#" -I "My Kernels"  -D 'TEXT="a b"' "#, &["-I", "My Kernels", "-D", r#"TEXT="a b""#]),
            (r#"-I'a b' -I"c d" -Ie\ f"#, &["-Ia b", "-Ic d", "-Ie f"]),
            (r"-D X='7' -DY='\n' -DZ='\\'", &["-D", "X='7'", r"-DY='\n'", r"-DZ='\\'"]),
            (r#"-DA=' ' -DB='"' -DC='\''"#, &["-DA=' '", r#"-DB='"'"#, r"-DC='\''"]),
            (r#"-DS=\"a\tb\" -DT="2 + 3""#, &[r#"-DS="a\tb""#, "-DT=2 + 3"]),
            (r#""-DS=\"é\\n\"""#, &[r#"-DS="é\n""#]),
            ("-I /home/o'neil -DX='é'", &["-I", "/home/o'neil", "-DX='é'"]),
            ("-DA \\\n -DB\\\r\n\t-DC", &["-DA", "-DB", "-DC"]),
            ("-DHASH=# #", &["-DHASH=#", "#"]),
            ("'' \"\"", &["", ""]),
        ];
        for (text, words) in cases {
            assert_eq!(split(text).unwrap(), words, "{text}");
        }
        for unclosed in ["-I \"open", "-I 'open", r#"-DS="a\""#] {
            assert_eq!(split(unclosed), None, "{unclosed}");
        }
    }
}
