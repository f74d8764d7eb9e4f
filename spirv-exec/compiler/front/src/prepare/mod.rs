//! Turns one kernel of an executable into the module that docs/contributing/primitives.md describes.

mod checked;
mod division;
mod entry;
mod fuse;
mod images;
mod inline;
mod optimize;
mod poison;
mod primitives;
mod undef;
mod volatile;

pub use checked::Marked;
pub use inline::large_kernels;

use crate::builtins;
use crate::failure::{Result, damaged, rejected};
use crate::llvm::{Attribute, ModuleExt, Position, Space, Value, read_bitcode_for, verify_each_pass};
use crate::normalize::{FLUSH_DENORMALS, RELAXED_MATH, STRICT_ALIASING, UNOPTIMIZED};
use images::Images;
use inkwell::context::Context;
use inkwell::module::Module;
use softwarp_abi::tool::Tool;
use softwarp_abi::variant::{Isa, Variant};

pub struct Prepared<'c> {
    pub module: Module<'c>,
    /// Whether the variant's local size was folded in, so that the code is wrong for groups of another size.
    pub assumes_local_size: bool,
    /// Whether the code is wrong for ids from 2^31 up.
    pub assumes_small_ids: bool,
    /// Whether the kernel is so large that later stages should save time.
    pub is_huge: bool,
    /// Whether the program asked to take denormal numbers for zero.
    pub flushes_denormals: bool,
    /// Empty unless the variant is the checker's.
    pub marked: Marked,
}

/// `last_passes` is a pipeline to run at the end.
pub fn prepare<'c>(
    context: &'c Context,
    bitcode: &[u8],
    name: &str,
    variant: &Variant,
    last_passes: &str,
) -> Result<Prepared<'c>> {
    verify_each_pass(variant.options.verify);
    let mut program = Program::open(context, bitcode, name, &variant.bindings)?;
    let prepared = match variant.options.tool {
        Some(Tool::Check(checks)) => checked::prepare(program, variant, checks)?,
        _ => {
            program.define_operations();
            program.module.transform(optimize::BEFORE_BUILT_INS);
            program.link()?;
            program.specialize(variant);
            program.inline(|module| module.transform(optimize::BEFORE_IMAGES))?;
            program.module.transform(optimize::AFTER_INLINING);
            let passes = if program.is_unoptimized { optimize::is_huge } else { optimize::optimize };
            program.optimize(variant, passes)
        }
    };
    prepared.module.run("reveal undef", undef::reveal);
    prepared.module.run("remove division guards", division::remove_guards);
    prepared.module.transform(last_passes);
    Ok(prepared)
}

/// As [`prepare`], but the program's variables stay in memory and its statements in their order.
pub fn prepare_unoptimized<'c>(
    context: &'c Context,
    bitcode: &[u8],
    name: &str,
    variant: &Variant,
    last_passes: &str,
) -> Result<Module<'c>> {
    verify_each_pass(variant.options.verify);
    let mut program = Program::open(context, bitcode, name, &variant.bindings)?;
    program.module.transform("globaldce");
    program.link()?;
    program.specialize(variant);
    program.inline(|_| {})?;
    program.module.run("remove division guards", division::remove_guards);
    program.module.transform(&format!("globaldce,{last_passes}"));
    Ok(program.module)
}

/// Takes a kernel as far as the choice of what to inline, which fails if it has too many operations.
pub fn check_size(context: &Context, bitcode: &[u8], name: &str) -> Result<()> {
    let program = Program::open(context, bitcode, name, &[])?;
    program.define_operations();
    program.module.transform(optimize::BEFORE_BUILT_INS);
    program.link()?;
    inline::check_size(program.entry)
}

/// What one kernel reaches, on its way to the lifter.
struct Program<'c> {
    module: Module<'c>,
    entry: Value,
    images: Images,
    relaxed_math: bool,
    is_unoptimized: bool,
    flushes_denormals: bool,
}

impl<'c> Program<'c> {
    /// Reads the kernel and gives it its entry.
    fn open(context: &'c Context, bitcode: &[u8], name: &str, bindings: &[(u32, u32)]) -> Result<Self> {
        let module = read_bitcode_for(context, bitcode, name).map_err(damaged)?;
        let kernel = module.function(name).filter(|kernel| kernel.is_kernel() && !kernel.is_declaration());
        let kernel = kernel.ok_or_else(|| rejected(format!("the program has no kernel named `{name}`")))?;
        let [relaxed_math, is_unoptimized, flushes_denormals] =
            [RELAXED_MATH, UNOPTIMIZED, FLUSH_DENORMALS].map(|mark| kernel.has_mark(mark));
        module.run("forget types", forget_types_of_accesses);
        let (entry, images) = module.run("make the entry", |module| entry::wrap(module, kernel, bindings))?;
        module.run("internalize", |module| hide_all_but(module, entry));
        // Any function may turn out to hold a barrier, and LLVM must not copy a call of it into two branches.
        for function in module.functions().filter(|function| !function.is_intrinsic() && *function != entry) {
            function.add_attribute(Position::Function, Attribute::Flag("convergent"));
        }
        module.run("relax volatile integers", volatile::relax_private_integers);
        Ok(Self { module, entry, images, relaxed_math, is_unoptimized, flushes_denormals })
    }

    /// Gives a meaning to what LLVM leaves undefined. No instruction may be folded before this.
    fn define_operations(&self) {
        self.module.run("guard divisions", division::guard);
        self.module.run("remove poison", poison::remove);
    }

    /// Adds the built-ins.
    fn link(&self) -> Result<()> {
        let linked = self.module.run("link the built-ins", builtins::link);
        linked.map_err(|cause| rejected(cause.trim_start_matches("error: ")))?;
        self.module.run("internalize", |module| hide_all_but(module, self.entry));
        self.define_operations();
        Ok(())
    }

    /// Answers what the built-ins ask about the variant.
    fn specialize(&self, variant: &Variant) {
        if variant.options.isa != Isa::Sse42 {
            self.module.run("fuse multiply-adds", fuse::fuse_multiply_adds);
        }
        self.module.run("specialize primitives", |module| primitives::specialize(module, variant, self.relaxed_math));
    }

    fn inline(&mut self, simplify: impl FnOnce(&Module)) -> Result<()> {
        self.module.run("inline", |module| inline::inline(module, self.entry, &mut self.images, || simplify(module)))
    }

    /// `passes` says whether the kernel is huge.
    fn optimize(self, variant: &Variant, passes: impl FnOnce(&Module) -> bool) -> Prepared<'c> {
        let Self { module, flushes_denormals, .. } = self;
        let assumes_local_size = module.run("narrow queries", |module| primitives::narrow_queries(module, variant));
        let (is_huge, assumes_small_ids) = (passes(&module), variant.range.small_ids);
        Prepared {
            module,
            assumes_local_size,
            assumes_small_ids,
            is_huge,
            flushes_denormals,
            marked: Marked::default(),
        }
    }
}

/// Memory that is written as one type may be read as another, as on a GPU, unless the program promised otherwise.
fn forget_types_of_accesses(module: &Module) {
    let lenient = module.defined_functions().filter(|function| !function.has_mark(STRICT_ALIASING));
    for instruction in lenient.flat_map(Value::instructions) {
        instruction.untag("tbaa");
        instruction.untag("tbaa.struct");
    }
}

/// Leaves the entry as the only symbol that must stay, and gives all functions one way to be called.
fn hide_all_but(module: &Module, entry: Value) {
    for function in module.functions().filter(|function| !function.is_intrinsic()) {
        function.use_c_convention();
        if function != entry && !function.is_declaration() {
            function.internalize();
            entry::copy_by_value_parameters(module.layout(), function);
            // LLVM would move accesses through a `restrict` pointer across barriers.
            (0..function.parameters().len())
                .for_each(|i| function.remove_attributes(Position::Parameter(i), &["noalias"]));
        }
    }
    for variable in module.variables().filter(|variable| !variable.is_declaration()) {
        variable.internalize();
        if variable.ty().space() == Some(Space::CONSTANT) {
            variable.set_read_only(true);
        }
    }
}
