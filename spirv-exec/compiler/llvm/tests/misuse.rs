//! What would corrupt memory through LLVM's C interface is a panic here.

use softwarp_llvm::{Builder, Context, Module, Opcode, Value};
use std::panic::{AssertUnwindSafe, catch_unwind};

const TEXT: &str = "
    @table = global [4 x i32] zeroinitializer
    @other = global [4 x i32] zeroinitializer
    define i32 @twice(i32 %x) {
      %sum = add i32 %x, %x
      ret i32 %sum
    }
    define i32 @f(i32 %x, float %y) {
      %unused = mul i32 %x, 3
      %loaded = load i32, ptr getelementptr (i8, ptr @table, i64 4)
      %result = call i32 @twice(i32 %loaded)
      ret i32 %result
    }";

fn find<'m>(module: &'m Module, name: &str) -> Value<'m> {
    module.instructions().find(|value| value.name() == name).unwrap()
}

#[track_caller]
fn assert_refused(cause: &str, misuse: impl FnOnce(&Module)) {
    let context = Context::default();
    let module = Module::from_assembly(&context, TEXT.into()).unwrap();
    let panic = catch_unwind(AssertUnwindSafe(|| misuse(&module))).expect_err("the misuse was accepted");
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_handle_does_not_outlive_its_value() {
    assert_refused("after it was erased", |module| {
        let unused = find(module, "unused");
        unused.erase();
        unused.ty();
    });
    assert_refused("after it was erased", |module| {
        let (unused, x) = (find(module, "unused"), module.function("f").unwrap().parameter(0));
        let builder = Builder::before(unused);
        unused.erase();
        builder.and(x, x);
    });
    assert_refused("after it was erased", |module| {
        let inside = find(module, "unused");
        inside.parent_function().erase();
        inside.ty();
    });
    assert_refused("after it was erased", |module| {
        let address = find(module, "loaded").operand(0);
        module.symbol("table").unwrap().replace_uses(module.symbol("other").unwrap());
        address.ty();
    });
    assert_refused("after it was erased", |module| {
        let call = find(module, "result");
        call.inline().unwrap();
        call.ty();
    });
    assert_refused("while it was used", |module| find(module, "loaded").erase());
}

#[test]
fn classes_operands_and_types_are_checked() {
    assert_refused("another class", |module| _ = find(module, "sum").allocated_type());
    assert_refused("no operand 2", |module| _ = find(module, "sum").operand(2));
    assert_refused("no parameter 1", |module| _ = module.function("twice").unwrap().parameter(1));
    let real = |module: &Module| Builder::before(find(module, "unused")).is_zero(module.float_type().zero()).is_zero();
    assert_refused("not integers", |module| _ = real(module));
    assert_refused("cannot be", |module| find(module, "sum").set_operand(0, module.float_type().zero()));
    assert_refused("do not fit", |module| {
        Builder::before(find(module, "unused")).call(module.function("twice").unwrap(), &[]);
    });
    assert_refused("cannot make", |module| {
        Builder::before(find(module, "result")).cast(
            Opcode::LLVMTrunc,
            find(module, "loaded"),
            module.integer_type(64),
        );
    });
    assert_refused("another module", |module| {
        let copy = module.clone();
        find(module, "sum").set_operand(0, find(&copy, "sum"));
    });
}

#[test]
fn a_pass_that_breaks_the_module_is_named() {
    assert_refused("the pass `use too early` broke the module", |module| {
        let mut module = module.clone();
        module.verify_each_pass(true);
        module.run("use too early", |module| find(module, "unused").set_operand(0, find(module, "result")));
    });
}
