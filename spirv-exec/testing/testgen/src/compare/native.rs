//! Compiles a case and runs its machine code.

use super::Buffers;
use crate::case::{CONTENTS, LOCAL_BYTES};
use crate::{Case, Setup};
use anyhow::{Context, Result};
use softwarp_abi::program::ModuleKind;
use softwarp_abi::protocol::{Input, Stage};
use softwarp_abi::variant::{Code, CodeOptions, Isa, Plan, RangeFacts, Variant};
use softwarp_engine::{Engine, Program, Range};
use std::sync::Arc;

pub struct Compiled {
    engine: Arc<Engine>,
    pub program: Program,
    pub ir: softwarp_ir::Kernel,
    pub variant: Variant,
    code: Code,
}

impl Compiled {
    pub fn new(engine: &Arc<Engine>, case: &Case) -> Result<Self> {
        let (setup, source) = (&case.setup, Input::Source { text: case.source().into_bytes().into(), headers: vec![] });
        let built =
            engine.build(vec![source], ModuleKind::Executable, Stage::Build, &setup.options).context("build")?;
        let program = Program::load(engine, built.module)?;
        let kernel = program.kernel("k").context("there is no kernel `k`")?;
        let facts =
            if setup.any_range { RangeFacts::ANY } else { RangeFacts::new(setup.offset, setup.global, setup.local) };
        let mut variant = kernel.variant(facts, Vec::new());
        variant.options = CodeOptions {
            isa: setup.isa.filter(|&isa| cfg!(target_arch = "x86_64") && isa < engine.isa()).unwrap_or(engine.isa()),
            width: setup.width,
            interruptible: setup.interruptible,
            keep_ir: true,
            ..variant.options
        };
        let code = kernel.generate(&variant).context("generate")?;
        Ok(Self { engine: engine.clone(), program, ir: postcard::from_bytes(&code.ir)?, variant, code })
    }

    /// How the kernel would be laid out for another instruction set.
    pub fn plan(mut self, isa: Isa) -> Result<Plan> {
        self.variant.options.isa = isa;
        Ok(self.program.kernels()[0].generate(&self.variant)?.plan)
    }

    pub fn run(self, setup: &Setup) -> Result<Buffers> {
        let mut blocks =
            CONTENTS.iter().map(|bytes| self.engine.allocate(bytes.len(), 128)).collect::<Result<Vec<_>, _>>()?;
        blocks.iter_mut().zip(&*CONTENTS).for_each(|(block, bytes)| block.zeroed().copy_from_slice(bytes));
        let addresses = blocks.iter().map(|block| block.as_ptr() as u64);
        let words: Vec<_> = addresses.chain([LOCAL_BYTES as u64]).chain(setup.scalars.map(u64::from)).collect();
        let range =
            Range { work_dim: setup.work_dim, offset: setup.offset, global: setup.global, local: Some(setup.local) };
        let dispatch = self.program.kernels()[0].prepare_code(&range, self.variant, self.code)?;
        // SAFETY: the interpreter has shown that the kernel stays within these buffers.
        unsafe { dispatch.run(&words) }?;
        // SAFETY: each block was filled above, and the launch is over.
        Ok(blocks
            .iter()
            .map(|block| unsafe { std::slice::from_raw_parts(block.as_ptr(), block.len()) }.into())
            .collect())
    }
}
