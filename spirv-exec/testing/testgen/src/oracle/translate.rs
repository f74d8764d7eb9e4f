//! Respells the few things in OpenCL C that are not C++. Types, promotions and control flow are left to GCC.
//!
//! A kernel must keep to what this covers: spaces around `/`, `%`, `<<` and `>>`; scalars in vector literals; no
//! vector as the condition of `?:`; each local array on a line of its own; no macros. A loop that
//! waits is a `while`. Where the work-items of a warp must be in step there is a fence, or the comment `in step`.

use regex_lite::{Captures, Regex};
use std::sync::LazyLock;

const SCALAR: &str = "u?char|u?short|u?int|u?long|float|double";

static RULES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let rules = [
        (" (/|%|<<|>>) ", " $1 Defined() $1 "),
        (r"\(((?:SCALAR)\d+)\)\(", "$1("),
        (r"convert_(SCALAR)\d*(_sat)?(_rt.)?\(", "convert<$1>(overflow$2, rounding$3, "),
        (r"\bas_(\w+)\(", "as<$1>("),
        (r"(vload|vstore)(\d+)\(", "$1<$2>("),
        ("_non_uniform_", "_"),
        (r"(sub_group|work_group)_(reduce|scan_..clusive)_(\w+)\(", "combine($1, $2, by_$3, "),
        (r"(?m)^ *local (\w+) (\w+)(\[\d+\]);", "static $1 all_$2[MAX_ITEMS]$3; $1* $2 = all_$2[group_index()];"),
        (r"while \(", "while (give_way(), "),
        ("// in step", "mem_fence(0);"),
    ];
    rules.into_iter().map(|(pattern, to)| (Regex::new(&pattern.replace("SCALAR", SCALAR)).unwrap(), to)).collect()
});
static SWIZZLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\.(?:s([0-9a-f]+)|([xyzw]+))\b").unwrap());
static SUB_GROUP_SIZE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"reqd_sub_group_size\((\d+)\)").unwrap());

pub fn to_cpp(source: &str) -> String {
    let text = SWIZZLE.replace_all(source, swizzle).into_owned();
    RULES.iter().fold(text, |text, (pattern, to)| pattern.replace_all(&text, *to).into_owned())
}

pub fn required_sub_group_size(source: &str) -> Option<u32> {
    SUB_GROUP_SIZE.captures(source)?[1].parse().ok()
}

fn swizzle(found: &Captures) -> String {
    let (letters, alphabet) = match found.get(1) {
        Some(digits) => (digits.as_str(), "0123456789abcdef"),
        None => (&found[2], "xyzw"),
    };
    let indices: Vec<_> = letters.chars().filter_map(|letter| alphabet.find(letter)).map(|i| i.to_string()).collect();
    match &indices[..] {
        [index] => format!("[{index}]"),
        _ => format!(".swizzle<{}>()", indices.join(", ")),
    }
}
