//! The text form and the verifier.

use softwarp_ir::{Kernel, verify};

const EVERY_OP: &str = include_str!("every_op.ir");

fn problem(text: &str) -> Option<String> {
    match text.parse::<Kernel>() {
        Ok(kernel) => verify(&kernel).err().map(|error| error.to_string()),
        Err(error) => Some(error.to_string()),
    }
}

#[test]
fn text_round_trips() {
    let kernel: Kernel = EVERY_OP.parse().unwrap();
    assert_eq!(verify(&kernel), Ok(()));
    assert_eq!(kernel.to_string(), EVERY_OP);
    assert_eq!(EVERY_OP.replace('\n', " # note\r\n\n").parse(), Ok(kernel));
}

#[test]
fn faults_are_named() {
    for (old, new, expected) in [
        ("f_neg", "negate", "line 23: `negate` is no operation"),
        ("keep v7", "keep v99", "expected a value, found `v99`"),
        ("jump b1 at loc0", "jump b1 b2", "expected the end of the line"),
        ("keep v7", "keep v16", "v16 does not dominate"),
        ("keep v7", "keep v25", "cannot be used here"),
        ("add v6, -1:i32", "add v6, -1:i64", "the types do not fit"),
        ("f32 f_neg v5", "f32 f_neg v3", "v3 cannot be used"),
        ("part v3, 1", "part v3, 2", "no such part"),
        ("b0 unset:i32, ", "", "one value for each predecessor"),
        ("branch v8, b1, b2", "jump b1", "b2 cannot be reached"),
        ("branch v8, b1, b2", "branch v8, b2, b2", "both targets"),
        ("return [v0]\nb2:\n  unreachable", "jump b2\nb2:\n  jump b1", "several entries"),
        ("return [v0]", "return []", "the exit of b1"),
        ("return [v0]", "v1 = void call f1 [arg0, arg1]\n return [v0]", "recursive"),
        ("return [v0]", "v1 = void barrier 0:i32\n return [v0]", "only the entry"),
        ("size 2", "size 3", "var2 has a bad size"),
    ] {
        let found = problem(&EVERY_OP.replacen(old, new, 1)).unwrap_or_default();
        assert!(found.contains(expected), "`{new}` gave `{found}`");
    }
}

#[test]
fn swapped_words_are_refused_or_round_trip() {
    let words: Vec<_> = EVERY_OP.split(' ').collect();
    for target in 0..words.len() {
        for source in (target % 23..words.len()).step_by(23) {
            let mut changed = words.clone();
            changed[target] = words[source];
            if let Some(kernel) = changed.join(" ").parse::<Kernel>().ok().filter(|kernel| verify(kernel).is_ok()) {
                assert_eq!(kernel.to_string().parse(), Ok(kernel));
            }
        }
    }
}
