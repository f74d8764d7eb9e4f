//! Memory, control flow, debug information and errors.

use crate::{lift, run};

fn kernel(parameters: &str, body: &str) -> String {
    format!("define void @k(ptr %p{parameters}) {{\n{body}\nret void\n}}\n")
}

#[test]
fn copies_and_fills_match_the_host() {
    let start: Vec<u8> = (0..1000).map(|index| (index * 7 % 251) as u8).collect();
    for (size, align) in [0, 3, 23, 256, 301, 400].into_iter().flat_map(|size| [(size, 1), (size, 2), (size, 8)]) {
        for (name, from, to) in [("memcpy", 0, 504), ("memmove", 8, 16), ("memmove", 16, 8), ("memset", 0, 8)] {
            let mut expected = start.clone();
            if name == "memset" {
                expected[to..to + size].fill(0xa5)
            } else {
                expected.copy_within(from..from + size, to)
            }
            let source = if name == "memset" { "i8 %byte".into() } else { format!("ptr align {align} %from") };
            for length in [size.to_string(), "%n".into()] {
                let body = format!(
                    "%from = getelementptr i8, ptr %p, i64 {from}\n%to = getelementptr i8, ptr %p, i64 {to}
                    call void @llvm.{name}(ptr align {align} %to, {source}, i32 {length}, i1 0)"
                );
                let lifted = lift(&kernel(", i32 %n, i8 %byte", &body)).unwrap();
                assert!(run(&lifted, start.clone(), &[size as u64, 0xa5]) == expected, "{body} with {size}");
            }
        }
    }
}

#[test]
fn tables_aggregates_and_constant_expressions() {
    let text = "%row = type { i8, [2 x i16], <3 x i8> }
        @table = addrspace(2) constant [2 x %row] [%row zeroinitializer, %row { i8 1, [2 x i16] [i16 2, i16 3], <3 x i8> <i8 4, i8 5, i8 6> }]\n";
    let body = "%row = load %row, ptr addrspace(4) addrspacecast (ptr addrspace(2) getelementptr (%row, ptr addrspace(2) @table, i64 1) to ptr addrspace(4))
        %changed = insertvalue %row %row, i16 9, 1, 1
        store %row %changed, ptr %p";
    let lifted = lift(&format!("{text}{}", kernel("", body))).unwrap();
    assert_eq!(run(&lifted, vec![77; 12], &[]), [1, 77, 2, 0, 9, 0, 77, 77, 4, 5, 6, 77]);
}

#[test]
fn addresses_flags_and_dead_blocks() {
    let body = "%wide = zext nneg i32 %i to i64
        %odd = or disjoint i64 %wide, 1
        %a = getelementptr i8, ptr %p, i64 8
        %b = getelementptr {i32, [4 x float]}, ptr %a, i64 %wide, i32 1, i64 %odd
        %v = load <2 x float>, ptr %b, align 4
        br label %end
      dead:
        br label %end
      end:
        %x = phi i32 [%i, %0], [1, %dead]
        call void @llvm.trap()";
    let expected = r#"function f0 "k" ["p" ptr, "i" i32] -> []
b0:
  v3 = i64 sign_extend arg1
  v5 = i64 add v3, 1:i64 nsw nuw
  v7 = ptr offset arg0, 8:i64 scale 1
  v9 = ptr offset arg0, arg1 scale 20
  v10 = ptr offset v9, v5 scale 4
  v12 = ptr offset v10, 12:i64 scale 1
  v13 = f32 load v12 count 2 private align 4
  v14 = f32 part v13, 0
  v15 = f32 part v13, 1
  jump b1
b1:
  v16 = i32 phi [b0 arg1]
  unreachable
"#;
    assert_eq!(lift(&kernel(", i32 %i", body)).unwrap().to_string(), expected);
}

#[test]
fn locations_and_declarations() {
    let text = r#"define void @k(ptr %p) !dbg !2 {
          %slot = alloca i32
            #dbg_declare(ptr %slot, !5, !DIExpression(), !6)
          store i32 1, ptr %slot, !dbg !6
          ret void
        }
        !llvm.module.flags = !{!{i32 2, !"Debug Info Version", i32 3}}
        !llvm.dbg.cu = !{!0}
        !0 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: "a.cl", directory: "")
        !2 = distinct !DISubprogram(name: "outer", file: !1, scope: !1, unit: !0, spFlags: DISPFlagDefinition)
        !3 = distinct !DISubprogram(name: "inner", file: !1, scope: !1, unit: !0, spFlags: DISPFlagDefinition)
        !4 = distinct !DILexicalBlock(scope: !3, file: !1)
        !5 = !DILocalVariable(name: "count", scope: !4)
        !6 = !DILocation(line: 3, column: 4, scope: !4, inlinedAt: !DILocation(line: 9, scope: !2))"#;
    let text = text.replace(
        r#"!{!{i32 2, !"Debug Info Version", i32 3}}"#,
        "!{!7}\n!7 = !{i32 2, !\"Debug Info Version\", i32 3}",
    );
    let printed = lift(&text).unwrap().to_string();
    for line in [
        r#"variable var0 "count" size 4"#,
        "declare name0, var0 at loc1",
        r#"location loc0 "a.cl" "outer" 9 0"#,
        r#"location loc1 "a.cl" "inner" 3 4 at loc0"#,
    ] {
        assert!(printed.contains(line), "{printed}");
    }
}

#[test]
fn errors_name_what_is_unsupported() {
    for (body, expected) in [
        ("%x = frem float 1.0, 2.0", "frem"),
        ("%x = call float @llvm.sin(float 1.0)", "`llvm.sin.f32`, in `k`"),
        ("%x = load fp128, ptr %p", "the type `fp128`"),
        ("%x = load [100000 x i8], ptr %p", "more than 65536 scalars"),
        ("%x = alloca i8, i32 %n\nstore ptr %x, ptr %p", "variable length"),
        ("%x = alloca i8, align 65536", "aligning `x`"),
        ("%x = atomicrmw nand ptr %p, i32 1 monotonic", "nand"),
        ("call void %p()", "through a pointer"),
        ("call void asm \"\", \"\"()", "inline assembly"),
        ("call void @missing()", "`missing`, which has no definition"),
        ("%x = call i64 @__softwarp_global_id(i32 %n)", "__softwarp_global_id"),
        ("call void @waits()", "`barrier` in a function that is not inlined, in `waits`"),
    ] {
        let rest =
            "declare void @missing()\ndeclare i64 @__softwarp_global_id(i32)\ndeclare void @__softwarp_barrier(i32)
            define void @waits() {\ncall void @__softwarp_barrier(i32 1)\nret void\n}";
        let error = lift(&(kernel(", i32 %n", body) + rest)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
