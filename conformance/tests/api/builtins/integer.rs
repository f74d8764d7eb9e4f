use crate::support::*;

#[derive(Clone, Copy)]
struct Integer {
    bits: u32,
    signed: bool,
}

impl Integer {
    fn unsigned(self, value: i128) -> i128 {
        value & ((1 << self.bits) - 1)
    }

    fn least(self) -> i128 {
        if self.signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    fn wrap(self, value: i128) -> i128 {
        self.unsigned(value.wrapping_sub(self.least())) + self.least()
    }

    fn saturate(self, value: i128) -> i128 {
        value.clamp(self.least(), self.wrap(self.least() - 1))
    }

    /// A field's offset and length, as the kernel derives them from `b` and `c`.
    fn field(self, b: i128, c: i128) -> (u32, u32) {
        let offset = b as u32 % self.bits;
        (offset, c as u32 % (self.bits - offset + 1))
    }
}

type Reference = fn(Integer, i128, i128, i128) -> i128;

const FUNCTIONS: [(&str, Reference); 18] = [
    ("abs(a)", |_, a, _, _| a.abs()),
    ("abs_diff(a, b)", |_, a, b, _| (a - b).abs()),
    ("add_sat(a, b)", |t, a, b, _| t.saturate(a + b)),
    ("sub_sat(a, b)", |t, a, b, _| t.saturate(a - b)),
    ("hadd(a, b)", |_, a, b, _| (a + b) >> 1),
    ("rhadd(a, b)", |_, a, b, _| (a + b + 1) >> 1),
    ("clamp(a, min(b, c), max(b, c))", |_, a, b, c| a.clamp(b.min(c), b.max(c))),
    ("clz(a)", |t, a, _, _| (t.unsigned(a).leading_zeros() + t.bits - 128).into()),
    ("ctz(a)", |t, a, _, _| a.trailing_zeros().min(t.bits).into()),
    ("popcount(a)", |t, a, _, _| t.unsigned(a).count_ones().into()),
    ("mad_hi(a, b, c)", |t, a, b, c| (a.wrapping_mul(b) >> t.bits) + c),
    ("mad_sat(a, b, c)", |t, a, b, c| t.saturate(a.saturating_mul(b).saturating_add(c))),
    ("rotate(a, b)", |t, a, b, _| t.unsigned(a) << (b as u32 % t.bits) | t.unsigned(a) >> (t.bits - b as u32 % t.bits)),
    ("bitselect(a, b, c)", |_, a, b, c| a & !c | b & c),
    ("bit_reverse(a)", |t, a, _, _| a.reverse_bits() >> (128 - t.bits)),
    ("bitfield_insert(a, c, offset, count)", |t, a, b, c| {
        let (offset, count) = t.field(b, c);
        let mask = ((1 << count) - 1) << offset;
        a & !mask | c << offset & mask
    }),
    ("bitfield_extract_unsigned(a, offset, count)", |t, a, b, c| a >> t.field(b, c).0 & ((1 << t.field(b, c).1) - 1)),
    ("bitfield_extract_signed(a, offset, count)", |t, a, b, c| match t.field(b, c) {
        (_, 0) => 0,
        (offset, bits) => Integer { bits, signed: true }.wrap(a >> offset),
    }),
];

fn check_type(name: &str, integer: Integer) {
    let mut random = fastrand::Rng::with_seed(integer.bits.into());
    let top = 1i64 << (integer.bits - 1);
    let edges = [0, 1, -1, 2, top, !top, top.wrapping_sub(1), top + 1];
    let mut operand =
        || if random.bool() { edges[random.usize(..edges.len())] } else { random.i64(..) >> random.u32(..64) };
    let operands: Vec<[i64; 3]> = (0..2000).map(|_| [operand(), operand(), operand()]).collect();

    let stores: String = FUNCTIONS.iter().map(|(call, _)| format!("*out++ = {call};\n")).collect();
    let (bits, columns) = (integer.bits, FUNCTIONS.len());
    let source = format!(
        "kernel void k(global long *in, global long *out) {{
            in += get_global_id(0) * 3; out += get_global_id(0) * {columns};
            {name} a = in[0], b = in[1], c = in[2];
            uint offset = (uint)b % {bits}, count = (uint)c % ({bits} - offset + 1);
            {stores}
        }}"
    );
    let cl = Session::new();
    let (input, out) = (cl.buffer(&operands), cl.buffer(&vec![0i64; operands.len() * columns]));
    cl.launch(&cl.kernel(&source, "-cl-std=CL3.0"), &[operands.len()], None, &[&input, &out]);
    for (operands, row) in operands.iter().zip(cl.read(&out).chunks(columns)) {
        let [a, b, c] = operands.map(|operand| integer.wrap(operand.into()));
        for ((call, reference), &found) in FUNCTIONS.iter().zip(row) {
            let expected = integer.wrap(reference(integer, a, b, c));
            assert_eq!(integer.wrap(found.into()), expected, "{name} {call} of {a}, {b}, {c}");
        }
    }
}

#[test]
fn functions_of_every_type_agree_with_wide_arithmetic() {
    for (name, bits) in [("char", 8), ("short", 16), ("int", 32), ("long", 64)] {
        check_type(name, Integer { bits, signed: true });
        check_type(&format!("u{name}"), Integer { bits, signed: false });
    }
}

#[test]
fn packing_and_dot_products() {
    super::check(
        "char4 s = (char4)(i, -i, -128, 1); uchar4 u = (uchar4)(255, i, 2, 3);",
        40,
        20,
        &[
            ("upsample(-i, 7u)", &|i| -i << 32 | 7),
            ("mad24(i, -3, 5)", &|i| 5 - 3 * i),
            ("dot(s, u)", &|i| 255 * i - i * i - 253),
            ("dot_4x8packed_ss_int(as_uint(s), as_uint(u))", &|i| -i - i * i - 253),
            ("dot_acc_sat(u, u, UINT_MAX - 65100)", &|i| (65038 + i * i - 65100).min(0) + i64::from(u32::MAX)),
        ],
    );
}
