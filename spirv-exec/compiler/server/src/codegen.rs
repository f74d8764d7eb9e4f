//! Takes one kernel from bitcode to machine code.

use crate::instrument::instrument;
use crate::recent::{Key, RecentObjects};
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};
use softwarp_abi::protocol::{Failure, FailureKind, Generate};
use softwarp_abi::symbols::Lifted;
use softwarp_abi::variant::{Code, Isa};
use softwarp_vectorize::{Listings, Options, Vectorized, vectorize};
use std::collections::HashMap;
use std::fmt::{Display, from_fn};

/// The triple, the CPU and the features.
fn target_of(isa: Isa) -> (&'static str, &'static str, &'static str) {
    const X86: &str = "x86_64-unknown-linux-gnu";
    match isa {
        Isa::Sse42 => (X86, "x86-64-v2", ""),
        Isa::Avx2 => (X86, "x86-64-v3", "+fast-gather"),
        Isa::Avx512 => (X86, "x86-64-v4", "+fast-gather,-prefer-256-bit"),
        Isa::Neon => ("aarch64-unknown-linux-gnu", "generic", "+neon,-outline-atomics"),
    }
}

#[derive(Default)]
pub struct Generator {
    /// By instruction set, and whether the kernel is huge.
    machines: HashMap<(Isa, bool), TargetMachine>,
    recent: RecentObjects,
}

impl Generator {
    pub fn generate(&mut self, context: &Context, request: &Generate) -> Result<Code, Failure> {
        let Generate { bitcode, kernel: name, variant } = request;
        let failed = |kind, cause: &dyn Display| Failure { kind, log: format!("error: in kernel {name}: {cause}\n") };
        let internal = |cause: &dyn Display| failed(FailureKind::Resources, &format!("internal error: {cause}"));
        let mut listings = Listings::new(variant.options.keep_listings);

        let prepared = softwarp_front::prepare(context, bitcode, name, variant, softwarp_lift::REQUIRED_PASSES)?;
        listings.add("prepared", from_fn(|f| f.write_str(&prepared.module.to_string())));
        let mut kernel =
            softwarp_lift::lift(&prepared.module, name).map_err(|cause| failed(FailureKind::Rejected, &cause))?;
        listings.add("ir", &kernel);
        if variant.options.verify {
            softwarp_ir::verify(&kernel).map_err(|cause| internal(&cause))?;
        }
        let ir = match variant.options.keep_ir {
            true => postcard::to_stdvec(&kernel).map_err(|cause| internal(&cause))?,
            false => Vec::new(),
        };

        let mut options = Options { sees_local_size: prepared.assumes_local_size, ..Options::new(variant) };
        let sites = instrument(&mut kernel, variant, &prepared.marked, &mut options, &mut listings);
        let sites = sites.map_err(|cause| internal(&cause))?;
        let Vectorized { assembly, mut plan, statistics } =
            vectorize(kernel, &options, &mut listings).map_err(|cause| internal(&cause))?;
        plan.small_ids |= prepared.assumes_small_ids;
        // Constants are folded without flushing, so a rival that knows an argument could give other bits.
        let flushes_denormals = prepared.flushes_denormals;
        plan.rivals.may_fold &= !flushes_denormals;
        let statistics = statistics.into_iter().filter(|_| options.verify);
        let statistics = statistics.map(|(technique, count)| (technique.to_string(), count)).collect();

        let key = Key::new(&assembly, variant.options.isa, prepared.is_huge);
        if let Some(object) = self.recent.get(&key).filter(|_| !variant.options.keep_listings) {
            return Ok(Code { object, plan, flushes_denormals, ir, sites, listings: Vec::new(), statistics });
        }
        let machine = self.machine(variant.options.isa, prepared.is_huge);
        let module = softwarp_front::parse_assembly(context, assembly).map_err(|cause| internal(&cause))?;
        clean_up(&module, machine, options.verify).map_err(|cause| internal(&cause))?;
        if variant.options.isa != Isa::Neon {
            softwarp_front::hide_factors_of_wide_products(&module);
        }
        listings.add("vector", from_fn(|f| f.write_str(&module.to_string())));
        // Generating code changes the module, so the listing comes from a copy.
        let assembly = from_fn(|f| match write(&module.clone(), machine, FileType::Assembly) {
            Ok(text) => f.write_str(&String::from_utf8_lossy(&text)),
            Err(cause) => f.write_str(&cause),
        });
        listings.add("assembly", assembly);
        let object = write(&module, machine, FileType::Object).map_err(|cause| internal(&cause))?;
        self.recent.put(key, &object);
        Ok(Code { object, plan, flushes_denormals, ir, sites, listings: listings.into_vec(), statistics })
    }

    fn machine(&mut self, isa: Isa, is_huge: bool) -> &TargetMachine {
        self.machines.entry((isa, is_huge)).or_insert_with(|| {
            let parts = InitializationConfig { asm_parser: false, disassembler: false, ..Default::default() };
            match isa {
                Isa::Neon => Target::initialize_aarch64(&parts),
                _ => Target::initialize_x86(&parts),
            }
            let (triple, cpu, features) = target_of(isa);
            let triple = TargetTriple::create(triple);
            let level = if is_huge { OptimizationLevel::Less } else { OptimizationLevel::Default };
            Target::from_triple(&triple)
                .ok()
                .and_then(|target| {
                    target.create_target_machine(&triple, cpu, features, level, RelocMode::PIC, CodeModel::Small)
                })
                .expect("LLVM is linked with this target")
        })
    }
}

/// Takes a kernel only as far as the debugger needs it.
pub fn lift(context: &Context, Generate { bitcode, kernel: name, variant }: &Generate) -> Result<Lifted, Failure> {
    let failed = |cause: &dyn Display| Failure {
        kind: FailureKind::Rejected,
        log: format!("error: in kernel {name}: {cause}\n"),
    };
    let module = softwarp_front::prepare_unoptimized(context, bitcode, name, variant, softwarp_lift::REQUIRED_PASSES)?;
    let (kernel, symbols) = softwarp_lift::lift_with_symbols(&module, name).map_err(|cause| failed(&cause))?;
    Ok(Lifted { ir: postcard::to_stdvec(&kernel).map_err(|cause| failed(&cause))?, symbols })
}

fn clean_up(module: &Module, machine: &TargetMachine, verify: bool) -> Result<(), String> {
    module.set_triple(&machine.get_triple());
    module.set_data_layout(&machine.get_target_data().get_data_layout());
    if verify {
        module.verify().map_err(|cause| cause.to_string())?;
    }
    softwarp_front::promote_variables_of_long_functions(module);
    let options = PassBuilderOptions::create();
    options.set_verify_each(verify);
    module.run_passes(softwarp_vectorize::CLEANUP_PASSES, machine, options).map_err(|cause| cause.to_string())
}

fn write(module: &Module, machine: &TargetMachine, kind: FileType) -> Result<Vec<u8>, String> {
    let buffer = machine.write_to_memory_buffer(module, kind).map_err(|cause| cause.to_string())?;
    Ok(buffer.as_slice().to_vec())
}
