use super::check;

#[test]
fn relational_functions_give_one_for_scalars_and_all_bits_for_vectors() {
    check(
        "float x = i == 0 ? NAN : i == 1 ? -INFINITY : i == 2 ? 0x1p-140f : i == 3 ? -0.0f : i;",
        8,
        8,
        &[
            ("isnan(x)", &|i| (i == 0).into()),
            ("isnan((double3)(0, 0, x)).z", &|i| -i64::from(i == 0)),
            ("isinf((half2)(x, 0)).x", &|i| -i64::from(i == 1)),
            ("isfinite(x)", &|i| (i > 1).into()),
            ("isnormal(x)", &|i| (i > 3).into()),
            ("signbit((float4)(i ? x : 1)).w", &|i| -i64::from(i == 1 || i == 3)),
            ("islessgreater(x, 5.0f)", &|i| (i != 0 && i != 5).into()),
            ("isnotequal(x, x)", &|i| (i == 0).into()),
        ],
    );
}

#[test]
fn vectors_choose_by_the_top_bit_and_scalars_by_any() {
    check(
        "char c = i * 16;",
        16,
        16,
        &[
            ("select((char)1, (char)2, c)", &|i| if i == 0 { 1 } else { 2 }),
            ("select((char2)1, (char2)2, (uchar2)(0, c)).y", &|i| if i < 8 { 1 } else { 2 }),
            ("any((char3)(1, c, 1))", &|i| (i >= 8).into()),
            ("all((short2)(-1, c))", &|i| (i >= 8).into()),
            ("max((int3)(1, i, 3), 5).y", &|i| i.max(5)),
        ],
    );
}

#[test]
fn shuffles_use_only_the_low_bits_of_the_mask() {
    check(
        "int4 a = (int4)(10, 11, 12, 13) + i;",
        24,
        8,
        &[
            ("shuffle(a, (uint2)(0, i)).y", &|i| 10 + i % 4 + i),
            ("shuffle2(a, a + 4, (uint16)(i)).sf", &|i| 10 + i % 8 + i),
            ("shuffle2(a.lo, a.hi, (uint2)(7, 0)).x", &|i| 13 + i),
        ],
    );
}
