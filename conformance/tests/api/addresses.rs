//! Addresses in local and private memory, which the vectorizer narrows and compares between rows.

use crate::support::*;

#[test]
fn a_table_is_indexed_by_a_large_key_less_its_first() {
    at_each_width(|| {
        for space in ["private", "local"] {
            for first in [20_240_101_i64, 1_700_000_000, -2_000_000_000, 1 << 40] {
                let source = format!(
                    "kernel void k(global long *v) {{
                        {space} int table[16];
                        for (int j = 0; j < 16; j++) table[j] = j * j + get_group_id(0) / 99;
                        barrier(CLK_LOCAL_MEM_FENCE);
                        v[get_global_id(0)] = table[({})v[get_global_id(0)] - {first}];
                    }}",
                    if i32::try_from(first).is_ok() { "int" } else { "long" }
                );
                let places = (0..256).map(|index| index * 7 % 16);
                let keys = Vec::from_iter(places.clone().map(|place| first + place));
                assert_eq!(run(&source, &keys), Vec::from_iter(places.map(|place| place * place)), "{space} {first}");
            }
        }
    });
}

#[test]
fn each_row_has_its_own_copy_of_either_private_array() {
    at_each_width(|| {
        let (cl, source) = (
            Session::new(),
            "kernel void k(global int *out, int first, int n) {
                size_t x = get_global_id(0), y = get_global_id(1);
                int a[2], b[2];
                for (int j = 0; j < n; j++) a[j] = 1000 * y, b[j] = -a[j];
                (first ? a : b)[1 - y] += 7;
                out[y * 256 + x] = a[0] + 3 * a[1] + 5 * b[0] + 7 * b[1];
            }",
        );
        let out = cl.buffer(&[0; 512]);
        cl.launch(&cl.kernel(source, ""), &[256, 2], Some(&[16, 2]), &[&out, &1, &2]);
        assert_eq!(cl.read(&out), [[21; 256], [-7993; 256]].concat());
    });
}
