//! The analyses and passes behind the vectorizer, on short kernels.

use softwarp_ir::analysis::{BlockOrder, Lanes, Linear, Packs, Shape, Shapes, Tile};
use softwarp_ir::{Function, Kernel, Op, Query, Value, passes, verify};

fn kernel(body: &str) -> Kernel {
    let kernel = format!("function f0 \"k\" [\"data\" ptr global, \"n\" i32] -> []\nb0:\n{body}").parse().unwrap();
    verify(&kernel).unwrap();
    kernel
}

fn analyze(function: &Function) -> (BlockOrder, Shapes) {
    let leaf = |op: &Op| match op {
        Op::Query(Query::GlobalId, 0) => Shape { lanes: Lanes::Linear(Linear::exact(1)), rows: false },
        _ => Shape::UNIFORM,
    };
    let order = BlockOrder::new(function);
    let shapes = Shapes::new(
        function,
        &order,
        &Tile { lanes: 8, has_rows: false, lockstep: true, small_ids: true, leaf: &leaf },
    );
    (order, shapes)
}

/// The shapes of the values that `wanted` accepts, in order; a guessed stride has a question mark.
fn shapes_of(function: &Function, wanted: impl Fn(&Op) -> bool) -> String {
    let (_, shapes) = analyze(function);
    let describe = |value: Value| match shapes.values[value].lanes {
        Lanes::Uniform => "uniform".into(),
        Lanes::Linear(linear) => format!("{}{}", linear.stride, if linear.certain { "" } else { "?" }),
        Lanes::Varying => "varying".into(),
    };
    function.placed().filter(|&value| wanted(function.op(value))).map(describe).collect::<Vec<_>>().join(" ")
}

fn accesses(kernel: &Kernel) -> Vec<u32> {
    let count = |value| match kernel.entry().op(value) {
        Op::Load { count, .. } => Some(*count),
        Op::Store { values, .. } => Some(values.len() as u32),
        _ => None,
    };
    kernel.entry().placed().filter_map(count).collect()
}

#[test]
fn strides_are_certain_only_where_nothing_can_wrap() {
    let kernel = kernel(
        "v0 = i32 truncate global_id.0
         v1 = i32 add v0, arg1 nsw
         v2 = i64 sign_extend v1
         v3 = i64 zero_extend v1
         v4 = i32 mul v0, 3:i32
         v5 = i64 sign_extend v4
         v6 = i32 u_div v0, arg1
         v7 = i32 u_rem v0, 4:i32
         v8 = i32 mul v0, arg1
         return []",
    );
    assert_eq!(shapes_of(kernel.entry(), |_| true), "1 1 1 1? 3 3? 0? varying varying");
}

#[test]
fn a_value_varies_after_a_loop_that_lanes_leave_at_different_times() {
    for (bound, expected) in [("arg1", "uniform uniform"), ("v0", "uniform varying")] {
        let mut kernel = kernel(&format!(
            "v0 = i32 truncate global_id.0
             jump b1
             b1:
             v1 = i32 phi [b0 0:i32, b1 v2]
             v2 = i32 add v1, 1:i32
             v3 = bool slt v2, {bound}
             branch v3, b1, b2
             b2:
             v4 = void store arg0, [v2] global align 4
             return []"
        ));
        let function = &mut kernel.functions[Kernel::ENTRY];
        passes::keep_loop_values(function, &BlockOrder::new(function));
        assert_eq!(shapes_of(function, |op| matches!(op, Op::Phi(_) | Op::Keep(_))), expected);
    }
}

#[test]
fn a_uniform_branch_inside_a_divergent_one_keeps_its_join_uniform() {
    let kernel = kernel(
        "v0 = bool ult global_id.0, 5:i64
         branch v0, b1, b4
         b1:
         v1 = bool eq arg1, 0:i32
         branch v1, b2, b3
         b2:
         jump b3
         b3:
         v2 = i32 phi [b1 1:i32, b2 2:i32]
         jump b4
         b4:
         v3 = i32 phi [b0 0:i32, b3 v2]
         return []",
    );
    assert_eq!(shapes_of(kernel.entry(), |op| matches!(op, Op::Phi(_))), "uniform varying");
}

#[test]
fn neighbouring_loads_merge_unless_a_store_may_come_between() {
    for (between, expected) in [("", vec![2]), ("v9 = void store arg0, [arg1] global align 4", vec![1, 1, 1])] {
        let mut kernel = kernel(&format!(
            "v0 = ptr offset arg0, global_id.0 scale 8
             v1 = i32 load v0 global align 4
             {between}
             v2 = ptr offset v0, 4:i64 scale 1
             v3 = i32 load v2 global align 4
             return []"
        ));
        let (_, shapes) = analyze(kernel.entry());
        passes::merge_accesses(&mut kernel.functions[Kernel::ENTRY], &shapes);
        verify(&kernel).unwrap();
        assert_eq!(accesses(&kernel), expected);
    }
}

#[test]
fn components_are_packed_only_if_none_is_needed_alone() {
    let extra_use = "v9 = void store arg0, [v4] global align 4";
    for (second, more, expected) in [("mul", "", 4), ("add", "", 0), ("mul", extra_use, 0)] {
        let kernel = kernel(&format!(
            "v0 = ptr offset arg0, global_id.0 scale 8
             v1 = i32 load v0 count 2 global align 8
             v2 = i32 part v1, 0
             v3 = i32 part v1, 1
             v4 = i32 mul v2, arg1
             v5 = i32 {second} v3, 7:i32
             v6 = void store v0, [v4, v5] global align 8
             {more}
             return []"
        ));
        let (entry, (order, shapes)) = (kernel.entry(), analyze(kernel.entry()));
        let packs = Packs::new(entry, &order, &shapes, &|_| false);
        assert_eq!(entry.placed().filter(|&value| packs.leader(value).is_some()).count(), expected, "{second} {more}");
    }
}

#[test]
fn a_product_is_fused_only_where_both_operations_allow_it_and_nothing_else_needs_it() {
    let cases = [
        ("f_add v1, v0 contract", "v0", "mul_add"),
        ("f_sub v1, v0 contract", "v0", "f_neg mul_add"),
        ("f_add v1, v0", "v0", "f_mul f_add"),
        ("f_add v1, v0 contract", "v1", "f_mul f_add"),
    ];
    for (sum, stored, expected) in cases {
        let mut kernel = kernel(&format!(
            "v0 = f32 load arg0 global align 4
             v1 = f32 f_mul v0, v0 contract
             v2 = f32 {sum}
             v3 = void store arg0, [v2, {stored}] global align 4
             return []"
        ));
        passes::contract(&mut kernel.functions[Kernel::ENTRY]);
        passes::remove_dead_code(&mut kernel.functions[Kernel::ENTRY]);
        verify(&kernel).unwrap();
        let name = |value| match kernel.entry().op(value) {
            Op::Unary(op, _) => Some(op.to_string()),
            Op::Binary(op, ..) => Some(op.to_string()),
            Op::Ternary(op, ..) => Some(op.to_string()),
            _ => None,
        };
        assert_eq!(kernel.entry().placed().filter_map(name).collect::<Vec<_>>().join(" "), expected);
    }
}

fn walk(bound: &str) -> Kernel {
    kernel(&format!(
        "v0 = ptr offset arg0, global_id.0 scale 4000
         v1 = i64 sign_extend arg1
         jump b1
         b1:
         v2 = i64 phi [b0 0:i64, b1 v7]
         v3 = i32 phi [b0 0:i32, b1 v6]
         v4 = ptr offset v0, v2 scale 4
         v5 = i32 load v4 global align 4
         v6 = i32 add v3, v5
         v7 = i64 add v2, 1:i64
         v8 = bool slt v7, {bound}
         branch v8, b1, b2
         b2:
         v9 = void store v0, [v6] global align 4
         return []"
    ))
}

#[test]
fn an_even_walk_reads_four_elements_at_once() {
    let mut kernel = walk("v1");
    let (order, shapes) = analyze(kernel.entry());
    assert_eq!(passes::outline_a_walk(&mut kernel, &order, &shapes), None);
    assert!(passes::unroll_walks(&mut kernel.functions[Kernel::ENTRY], &order, &shapes));
    let (_, shapes) = analyze(kernel.entry());
    passes::merge_accesses(&mut kernel.functions[Kernel::ENTRY], &shapes);
    verify(&kernel).unwrap();
    assert_eq!(accesses(&kernel), [1, 1, 4]);
}

#[test]
fn an_uneven_walk_becomes_a_function() {
    let mut kernel = walk("global_id.0");
    let (order, shapes) = analyze(kernel.entry());
    let callee = passes::outline_a_walk(&mut kernel, &order, &shapes).unwrap();
    verify(&kernel).unwrap();
    assert_eq!((accesses(&kernel), kernel.functions[callee].results.len()), (vec![1], 1));
}
