//! Products of 16-bit values that are taken in 64 bits or more, shifted and narrowed again.

use crate::support::*;

type Model = fn(i64, i64, u32) -> i64;

/// Expressions in the shorts `a` and `b` and the constant `N`, with their values.
const FORMS: [(&str, Model); 9] = [
    ("(short)((long)a * b >> N)", |a, b, n| ((a * b) >> n) as i16 as i64),
    ("(ushort)((ulong)((long)a * b) >> N)", |a, b, n| ((a * b) as u64 >> n) as u16 as i64),
    ("(ushort)((ulong)(ushort)a * (ushort)b >> N)", |a, b, n| ((a & 0xffff) * (b & 0xffff)) >> n & 0xffff),
    ("(char)((long)a * b >> N)", |a, b, n| ((a * b) >> n) as i8 as i64),
    ("(short)((long)(char)a * b / (1l << N))", |a, b, n| (a as i8 as i64 * b / (1 << n)) as i16 as i64),
    ("(short)((long)a * -321 >> N)", |a, _, n| ((a * -321) >> n) as i16 as i64),
    ("(short)((((long)a >> 1) * ((long)b | 1) >> N) ^ 5)", |a, b, n| (((a >> 1) * (b | 1)) >> n ^ 5) as i16 as i64),
    ("(short)(mul_hi((int)a, (int)b) >> N % 16)", |a, b, _| (a * b) >> 32),
    ("(short)(mul_hi((long)a, (long)b) >> N % 16)", |a, b, _| (a * b) >> 63),
];

const COUNTS: [u32; 7] = [16, 17, 24, 31, 32, 33, 48];

#[test]
fn every_shift_keeps_its_bits_and_its_sign() {
    at_each_width(|| {
        let edges = [i16::MIN, -12345, -1, 0, 1, 255, 23456, i16::MAX];
        let pairs = Vec::from_iter(edges.iter().flat_map(|&a| edges.map(|b| (a, b))));
        let cl = Session::new();
        let (left, right): (Vec<i16>, Vec<i16>) = pairs.iter().copied().unzip();
        let (left, right) = (cl.buffer(&left), cl.buffer(&right));
        for (form, model) in FORMS {
            // A product with one use is the one most open to rewriting, so each shift loads its own factors.
            let store = |(row, count): (usize, &u32)| {
                let value = form.replace('N', &count.to_string());
                format!("a = x[i]; b = y[i]; out[{row} * 64 + i] = {value};")
            };
            let stores = String::from_iter(COUNTS.iter().enumerate().map(store));
            let source = format!(
                "kernel void k(global short *x, global short *y, global short *out) {{
                    int i = get_global_id(0); short a, b; {stores}
                }}"
            );
            let out = cl.buffer(&vec![77i16; COUNTS.len() * pairs.len()]);
            cl.launch(&cl.kernel(&source, ""), &[pairs.len()], None, &[&left, &right, &out]);
            for (found, count) in cl.read(&out).chunks(pairs.len()).zip(COUNTS) {
                let expected = Vec::from_iter(pairs.iter().map(|&(a, b)| model(a.into(), b.into(), count) as i16));
                assert_eq!(found, expected, "{form} with N = {count}");
            }
        }
    });
}
