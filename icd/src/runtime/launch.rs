//! One launch of a kernel: its code, and its arguments as they were when it was enqueued.

use super::kernel::{Argument, Block, Kernel};
use super::memory::Memory;
use super::program::Origin;
use crate::error::{Result, bail};
use crate::tools::check;
use opencl_sys::*;
use smallvec::SmallVec;
use softwarp_abi::program::ArgumentKind;
use softwarp_checker::Given;
use softwarp_debugger::Target;
use softwarp_engine::{Dispatch, Range};
use std::sync::Arc;

/// Under the checker, a buffer that has been released is passed as this, and every access to it is suppressed.
const RELEASED_ADDRESS: u64 = 4096;

pub struct Launch {
    pub checked: Option<Box<softwarp_checker::Target>>,
    dispatch: Dispatch,
    arguments: Arguments,
    debugged: Option<Box<Target>>,
    profiled: Option<Box<softwarp_profiler::Target>>,
}

#[derive(Default)]
struct Arguments {
    /// One for each argument, as the engine takes them.
    words: SmallVec<[u64; 16]>,
    /// The buffers and images, by argument index.
    memories: SmallVec<[(usize, Arc<Memory>); 8]>,
    composites: SmallVec<[Arc<[Block]>; 4]>,
    released: Vec<usize>,
}

impl Launch {
    /// Generates the kernel's code if no earlier launch has.
    pub fn new(kernel: &Kernel, range: &Range) -> Result<Self> {
        // Declared before the lock is taken, so that no memory object is destroyed under it.
        let mut arguments = Arguments::default();
        for (index, argument) in kernel.arguments().iter().enumerate() {
            arguments.push(kernel, index, argument.as_ref())?;
        }
        if log::log_enabled!(log::Level::Debug) {
            arguments.log(kernel, range);
        }
        // SAFETY: `set_argument` was given a value of each argument's kind, and `arguments` keeps what they point at.
        let dispatch = unsafe { kernel.code.prepare(range, &arguments.words) }?;
        let source = if let Origin::Source(text) = &kernel.program.origin { Some(text.as_slice()) } else { None };
        let buffers = arguments.memories.iter().map(|(index, memory)| (*index, memory.root().address()));
        let profiled = softwarp_profiler::Target::new(&kernel.code, &dispatch, range, source, buffers);
        let checked = check::checker().and_then(|checker| {
            let live = arguments.memories.iter().map(|(index, memory)| (*index, check::given(memory)));
            let given = live.chain(arguments.released.iter().map(|&index| (index, Given::Released))).collect();
            softwarp_checker::Target::new(checker, &kernel.code, &dispatch, range, source, given)
        });
        Ok(Self { checked, dispatch, arguments, profiled, debugged: Target::new(&kernel.code, range, source) })
    }

    pub fn is_tiny(&self) -> bool {
        self.dispatch.is_tiny() && self.debugged.is_none()
    }

    pub fn run(&self) -> Result<()> {
        // SAFETY: these are the words that the dispatch was prepared with. The application vouches for its kernel.
        Ok(unsafe {
            match &self.debugged {
                None if let Some(target) = &self.profiled => target.run(&self.dispatch, &self.arguments.words),
                None if let Some(target) = &self.checked => target.run(&self.dispatch, &self.arguments.words),
                None => self.dispatch.run(&self.arguments.words),
                Some(target) => target.run(&self.dispatch, &self.arguments.words, self.checked.as_deref()),
            }
        }?)
    }
}

impl Arguments {
    fn push(&mut self, kernel: &Kernel, index: usize, argument: Option<&Argument>) -> Result<()> {
        let word = match argument {
            None => bail!(CL_INVALID_KERNEL_ARGS, "{} has not been set", kernel.describe(index)),
            Some(Argument::Word(word)) => *word,
            Some(Argument::Local(value) | Argument::Pointer(value)) => *value as u64,
            Some(Argument::Composite(blocks)) => {
                self.composites.push(blocks.clone());
                blocks.as_ptr().expose_provenance() as u64
            }
            Some(Argument::Memory(memory)) => {
                let Some(memory) = memory.upgrade() else {
                    if check::checker().is_some() && kernel.info().arguments[index].kind != ArgumentKind::Image {
                        self.released.push(index);
                        self.words.push(RELEASED_ADDRESS);
                        return Ok(());
                    }
                    bail!(CL_INVALID_KERNEL_ARGS, "the memory object in {} has been released", kernel.describe(index));
                };
                let address = memory.image.as_ref().map_or(memory.address(), |image| image.descriptor_address());
                let size = memory.size;
                self.memories.push((index, memory));
                check_constant_size(kernel, index, size)?;
                address as u64
            }
        };
        self.words.push(word);
        Ok(())
    }

    fn log(&self, kernel: &Kernel, range: &Range) {
        log::debug!("launching `{}` over {:?} in groups of {:?}", kernel.info().name, range.global, range.local);
        for (index, memory) in &self.memories {
            let (address, size, flags) = (memory.address(), memory.size, memory.flags);
            log::debug!("  argument {index}: {size} bytes at {address:#x}, flags {flags:#x}");
            for mapping in memory.mappings() {
                log::debug!("    mapped: {} bytes at {:#x}, flags {:#x}", mapping.size, mapping.address, mapping.flags);
            }
        }
    }
}

fn check_constant_size(kernel: &Kernel, index: usize, size: usize) -> Result<()> {
    let device = &kernel.context().device;
    let limit = device.profile().constant_memory;
    if kernel.info().arguments[index].kind == ArgumentKind::Constant && size as u64 > limit {
        let reason = format!("{} has {size} bytes, and a constant buffer may have {limit}", kernel.describe(index));
        return Err(device.refuse(CL_OUT_OF_RESOURCES, reason));
    }
    Ok(())
}
