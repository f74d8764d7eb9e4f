//! Instructions that LLVM lacks, checked by having it fold them.

use crate::tools::{assert_has, module, translated};

const DECLARATIONS: &str = "
    OpDecorate %f LinkageAttributes \"f\" Export
    %bool = OpTypeBool\n%short = OpTypeInt 16 0\n%int = OpTypeInt 32 0\n%long = OpTypeInt 64 0\n%float = OpTypeFloat 32
    %int2 = OpTypeVector %int 2\n%int3 = OpTypeVector %int 3\n%pair = OpTypeStruct %int %int\n%nest = OpTypeStruct %long %int3
    %3 = OpConstant %int 3\n%7 = OpConstant %int 7\n%minus7 = OpConstant %int 0xfffffff9\n%wide = OpConstant %long 0x100000002
    %two = OpConstant %long 2\n%bytes = OpConstant %int 0x01ff02fe\n%most = OpConstant %int 0x7fffffff
    %tiny = OpConstant %float 0x1p-130\n%infinite = OpConstant %float -0x1p128\n%tie = OpConstant %float 0x1.03p0
    %v2 = OpConstantComposite %int2 %3 %7\n%v3 = OpConstantComposite %int3 %7 %3 %minus7\n%empty = OpConstantNull %nest
    %computed = OpSpecConstantOp %int2 IMul %v2 %v2";

/// The type of `%r`, the code that computes it, and its value.
const CASES: &[(&str, &str, &str)] = &[
    ("int", "%r = OpSMod %int %minus7 %3", "i32 2"),
    ("int", "%r = OpSMod %int %3 %minus7", "i32 -4"),
    ("int", "%r = OpSMod %int %7 %minus7", "i32 0"),
    ("int", "%r = OpShiftRightArithmetic %int %minus7 %two", "i32 -2"),
    ("int", "%p = OpIAddCarry %pair %minus7 %7\n%r = OpCompositeExtract %int %p 1", "i32 1"),
    ("int", "%p = OpISubBorrow %pair %7 %3\n%r = OpCompositeExtract %int %p 1", "i32 0"),
    ("int", "%r = OpSDot %int %bytes %bytes PackedVectorFormat4x8Bit", "i32 10"),
    ("int", "%r = OpSUDot %int %bytes %bytes PackedVectorFormat4x8Bit", "i32 -758"),
    ("int", "%r = OpSDotAccSat %int %bytes %bytes %most PackedVectorFormat4x8Bit", "i32 2147483647"),
    ("int", "%r = OpBitCount %int %wide", "i32 2"),
    ("bool", "%r = OpIsNormal %bool %tiny", "i1 false"),
    ("bool", "%r = OpIsNormal %bool %tie", "i1 true"),
    ("bool", "%r = OpIsInf %bool %infinite", "i1 true"),
    ("bool", "%r = OpIsNan %bool %infinite", "i1 false"),
    // `OpConvertFToBF16INTEL`, on a value halfway between 0x3f81 and 0x3f82.
    ("short", "OpNop\n!0x000417e4 %short %r %tie", "i16 16258"),
    ("int3", "%r = OpVectorShuffle %int3 %v2 %v3 4 1 2", "<3 x i32> <i32 -7, i32 7, i32 7>"),
    ("int3", "%r = OpCompositeConstruct %int3 %minus7 %computed", "<3 x i32> <i32 -7, i32 9, i32 49>"),
    (
        "int3",
        "%n = OpCompositeInsert %nest %7 %empty 1 2\n%r = OpCompositeExtract %int3 %n 1",
        "<3 x i32> <i32 0, i32 0, i32 7>",
    ),
    (
        "int",
        "OpSwitch %wide %other 2 %other 0x100000002 %last 5 %last
         %last = OpLabel\n%r = OpPhi %int %7 %start %3 %other %most %dead\nOpBranch %end
         %dead = OpLabel\nOpBranch %last\n%other = OpLabel\nOpBranch %last\n%end = OpLabel",
        "i32 7",
    ),
    (
        "int",
        "OpBranch %defines\n%uses = OpLabel\n%r = OpIAdd %int %late %3\nOpBranch %end
         %defines = OpLabel\n%late = OpIMul %int %7 %7\nOpBranch %uses\n%end = OpLabel",
        "i32 52",
    ),
];

#[test]
fn each_instruction_gives_its_value() {
    for (ty, code, expected) in CASES {
        let source = format!(
            "{DECLARATIONS}\n%signature = OpTypeFunction %{ty}\n%f = OpFunction %{ty} None %signature
             %start = OpLabel\n{code}\nOpReturnValue %r\nOpFunctionEnd"
        );
        assert_has(&translated(&module(&source), &[], "default<O1>"), &[&format!("ret {expected}\n")]);
    }
}
