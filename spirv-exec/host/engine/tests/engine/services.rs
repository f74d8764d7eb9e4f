use crate::{build, run, settings};
use softwarp_engine::{Range, Settings};

#[test]
fn output_is_in_whole_lines_in_the_order_of_the_work_items() {
    let source = r#"kernel void k(global uint *v) {
        int me = get_global_id(0);
        if (me % 3 == 0) return;
        printf("%s %d:", me % 2 ? "odd" : "even", me);
        for (int i = 0; i < me % 4; i++) printf(" %.1v2hlf", (float2)(i, -0.5f));
        v[me] = 1 + printf("\n");
    }"#;
    let line = |me: u32| {
        let vectors: String = (0..me % 4).map(|i| format!(" {i}.0,-0.5")).collect();
        format!("{} {me}:{vectors}\n", ["even", "odd"][me as usize % 2])
    };
    let expected: String = (0..5000).filter(|me| me % 3 != 0).map(line).collect();
    for shuffle in [None, Some(3)] {
        let mut results = vec![0; 5000];
        let printed =
            run(&build(Settings { shuffle, ..settings() }, source), Range::new(&[5000], None), &mut results, &[]);
        assert!(printed.unwrap() == expected);
        assert_eq!(results[..3], [0, 1, 1]);
    }
}
