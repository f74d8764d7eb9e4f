//! Random kernels that do the same to all components of short vectors, which the general generator rarely writes.

use fastrand::Rng;
use softwarp_abi::variant::Isa;
use softwarp_testgen::{Case, Judge, Setup};

struct Writer {
    random: Rng,
    element: &'static str,
    count: usize,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn operand(&mut self) -> String {
        let (variable, element) = (self.pick(&["a", "b", "c"]), self.element);
        let index = self.pick(&["i", "i + k", "x + 3", "y", "min(i, p1)", "2 * i", "i ^ k", "in[i] % 99"]);
        match self.random.u32(..12) {
            0..5 => variable.into(),
            5..9 => format!("v[{index}]"),
            9 => format!(
                "{variable}.s{}",
                String::from_iter((0..self.count).map(|_| format!("{:x}", self.random.usize(..self.count))))
            ),
            _ => format!("(V)(({element})({index}))"),
        }
    }

    fn expression(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.operand();
        }
        let [a, b] = [(); 2].map(|()| self.expression(depth - 1));
        match self.random.u32(..8) {
            0 => format!("max({a}, {b})"),
            1 => format!("add_sat({a}, {b})"),
            2 => format!("select({a}, c, {b} < a)"),
            3 => format!("BACK(REAL({a} & (V)63) * 1.5f + REAL({b} & (V)31))"),
            _ => format!("({a} {} {b})", self.pick(&["+", "-", "*", "^", ">>"])),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let (variable, size) = (self.pick(&["a", "b", "c"]), self.random.u32(..3));
        let condition = self.pick(&["i % 3", "p2 > 3", "i < 70", "y & 1", "in[i] & 4"]);
        let bound = self.pick(&["p2", "i % 5", "y % 3"]);
        match self.random.u32(..if depth == 0 { 2 } else { 6 }) {
            0 | 1 => format!("{variable} += {};\n", self.expression(size)),
            2 => format!("if ({condition}) {{ {} }} else {{ {} }}\n", self.statement(depth - 1), self.statement(0)),
            3 => format!("if ({condition}) ((global V*)out1)[{}] = {variable};\n", self.pick(&["i", "300 - i"])),
            _ => {
                format!("for (int k = 0; k < {bound}; k++) {{ {}{} }}\n", self.statement(depth - 1), self.statement(0))
            }
        }
    }
}

fn case(seed: u64) -> Case {
    let mut writer = Writer { random: Rng::with_seed(seed), element: "", count: 0 };
    let (element, count) = (writer.pick(&["uchar", "ushort", "uint", "uint", "ulong"]), writer.pick(&[2, 4, 4, 8, 16]));
    (writer.element, writer.count) = (element, count);
    let [first, second, third] = [(); 3].map(|()| writer.statement(2));
    let exchange = "t[l] = a; barrier(CLK_LOCAL_MEM_FENCE); if (l % 4) b ^= t[l - 1];";
    let exchange = writer.pick(&["", "", exchange]);
    let text = format!(
        "#define V {element}{count}\n#define REAL convert_float{count}\n#define BACK convert_{element}{count}
         kernel void k(global const uint* in, global uint* out0, global uint* out1, global uint* results,
                       global uint* sums, local uint* lent, uint p0, int p1, int p2) {{
           int x = get_global_id(0), y = get_global_id(1), i = y * get_global_size(0) + x, k = 1;
           int l = get_local_linear_id();
           global const V *v = (global const V*)in;
           local V t[64];
           V a = v[i], b = v[i + 1], c = 7;
           {first}{exchange}{second}{third}
           ((global V*)out0)[i] = a + b + c;
         }}"
    );
    let (global, local) = writer.pick(&[([128, 1, 1], [64, 1, 1]), ([16, 8, 1], [16, 4, 1]), ([39, 3, 1], [13, 3, 1])]);
    let setup = Setup {
        work_dim: 2,
        offset: [0; 3],
        global,
        local,
        scalars: [201, 39, 5],
        format: Default::default(),
        options: "-cl-std=CL3.0".into(),
        width: writer.pick(&[None, None, Some(2), Some(16), Some(128)]),
        isa: writer.pick(&[None, None, Some(Isa::Sse42)]),
        any_range: false,
        interruptible: false,
    };
    Case { setup, text }
}

#[test]
fn short_vectors_agree_with_the_interpreter() {
    let judge = Judge::new(None).unwrap();
    for seed in 0..100 {
        let case = case(seed);
        let result = judge.check(&case);
        assert!(result.is_ok(), "{case}\n{result:?}");
        if seed % 5 == 0 {
            judge.generate(&case, if seed % 2 == 0 { Isa::Avx512 } else { Isa::Neon }).unwrap();
        }
    }
}
