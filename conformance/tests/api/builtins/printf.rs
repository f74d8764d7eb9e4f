use crate::support::*;

#[test]
fn scalars_vectors_and_strings_reach_the_host_in_order() {
    let source = r#"#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global int *v) {
        int i = get_global_id(0);
        if (i != 1) v[i] = printf("%d %s %v2hhd %.1v3hlf %.2v2hf %lx\n", -i, i ? "b" : "a", (char2)(-1, i),
                                  (float3)(i, 0.5f, 2), (half2)(0.25f, i), 1L << 40);
    }"#;
    let printed = in_own_process(&[], || assert_eq!(run(source, &[7; 3]), [0, 7, 0]));
    assert_eq!(printed, "0 a -1,0 0.0,0.5,2.0 0.25,0.00 10000000000\n-2 b -1,2 2.0,0.5,2.0 0.25,2.00 10000000000\n");
}
