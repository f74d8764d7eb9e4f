//! Takes one kernel from bitcode to machine code.

use crate::recent::{Key, RecentObjects};
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};
use softwarp_abi::protocol::{Failure, FailureKind, Generate};
use softwarp_abi::symbols::Lifted;
use softwarp_abi::tool::Tool;
use softwarp_abi::variant::{Code, Isa};
use std::collections::HashMap;
use std::fmt::Display;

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

/// The text of each stage, if it was asked for.
struct Listings(Option<Vec<(String, String)>>);

impl Listings {
    fn add(&mut self, name: &str, text: impl FnOnce() -> String) {
        if let Some(listings) = &mut self.0 {
            listings.push((name.into(), text()));
        }
    }
}

impl Generator {
    pub fn generate(&mut self, context: &Context, request: &Generate) -> Result<Code, Failure> {
        let Generate { bitcode, kernel: name, variant } = request;
        let failed = |kind, cause: &dyn Display| Failure { kind, log: format!("error: in kernel {name}: {cause}\n") };
        let internal = |cause: &dyn Display| failed(FailureKind::Resources, &format!("internal error: {cause}"));
        let mut listings = Listings(variant.options.keep_listings.then(Vec::new));

        let prepared = softwarp_front::prepare(context, bitcode, name, variant, softwarp_lift::REQUIRED_PASSES)?;
        listings.add("prepared", || prepared.module.to_string());
        let mut kernel =
            softwarp_lift::lift(&prepared.module, name).map_err(|cause| failed(FailureKind::Rejected, &cause))?;
        listings.add("ir", || kernel.to_string());
        if variant.options.verify {
            softwarp_ir::verify(&kernel).map_err(|cause| internal(&cause))?;
        }
        let ir = match variant.options.keep_ir {
            true => postcard::to_stdvec(&kernel).map_err(|cause| internal(&cause))?,
            false => Vec::new(),
        };

        let mut variant = variant.clone();
        let sites = match variant.options.tool {
            Some(Tool::Profile { warp }) => {
                let table = softwarp_profiler_pass::instrument(&mut kernel, &variant, warp);
                variant.options.tool = Some(Tool::Profile { warp: table.warp });
                postcard::to_stdvec(&table).map_err(|cause| internal(&cause))?
            }
            Some(Tool::Check(checks)) => {
                let softwarp_front::Marked { unset_variables, is_by_value } = &prepared.marked;
                let request = softwarp_check_pass::Request { checks, is_by_value, unset_variables };
                let table = softwarp_check_pass::instrument(&mut kernel, &mut variant, &request);
                listings.add("checked", || kernel.to_string());
                postcard::to_stdvec(&table).map_err(|cause| internal(&cause))?
            }
            None => Vec::new(),
        };

        let softwarp_vectorize::Emitted { assembly, mut plan } =
            softwarp_vectorize::emit(kernel, &variant, prepared.assumes_local_size);
        plan.small_ids |= prepared.assumes_small_ids;
        // Constants are folded without flushing, so a rival that knows an argument could give other bits.
        let flushes_denormals = prepared.flushes_denormals;
        plan.rivals.may_fold &= !flushes_denormals;
        let key = Key::new(&assembly, variant.options.isa, prepared.is_huge);
        if let Some(object) = self.recent.get(&key).filter(|_| !variant.options.keep_listings) {
            return Ok(Code {
                object,
                plan,
                flushes_denormals,
                ir,
                sites,
                listings: Vec::new(),
                statistics: Vec::new(),
            });
        }
        let machine = self.machine(variant.options.isa, prepared.is_huge);
        let module = softwarp_front::parse_assembly(context, assembly).map_err(|cause| internal(&cause))?;
        clean_up(&module, machine).map_err(|cause| internal(&cause))?;
        if variant.options.isa != Isa::Neon {
            softwarp_front::hide_factors_of_wide_products(&module);
        }
        listings.add("vector", || module.to_string());
        // Generating code changes the module, so the listing comes from a copy.
        listings.add("assembly", || match write(&module.clone(), machine, FileType::Assembly) {
            Ok(text) => String::from_utf8_lossy(&text).into_owned(),
            Err(cause) => cause,
        });
        let object = write(&module, machine, FileType::Object).map_err(|cause| internal(&cause))?;
        self.recent.put(key, &object);
        Ok(Code {
            object,
            plan,
            flushes_denormals,
            ir,
            sites,
            listings: listings.0.unwrap_or_default(),
            statistics: Vec::new(),
        })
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

fn clean_up(module: &Module, machine: &TargetMachine) -> Result<(), String> {
    module.set_triple(&machine.get_triple());
    module.set_data_layout(&machine.get_target_data().get_data_layout());
    if cfg!(debug_assertions) {
        module.verify().map_err(|cause| cause.to_string())?;
    }
    softwarp_front::promote_variables_of_long_functions(module);
    module
        .run_passes(softwarp_vectorize::CLEANUP_PASSES, machine, PassBuilderOptions::create())
        .map_err(|e| e.to_string())
}

fn write(module: &Module, machine: &TargetMachine, kind: FileType) -> Result<Vec<u8>, String> {
    let buffer = machine.write_to_memory_buffer(module, kind).map_err(|cause| cause.to_string())?;
    Ok(buffer.as_slice().to_vec())
}
