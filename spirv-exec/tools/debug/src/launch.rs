//! One launch under the debugger: which groups are interpreted, and which are compiled.

use crate::memory::ProcessMemory;
use crate::protocol::Request;
use crate::session::Session;
use crate::subject::Subject;
use crate::suspects::Suspect;
use softwarp_abi::protocol::receive;
use softwarp_abi::variant::{Isa, RangeFacts};
use softwarp_checker::Rehearsal;
use softwarp_engine::{Dispatch, Error, Kernel, Range};
use softwarp_interpreter::{Launch, Program};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;

/// What the debugger needs to know of a launch.
pub struct Target {
    socket: PathBuf,
    kernel: Arc<Kernel>,
    range: Range,
    source: Option<Vec<u8>>,
}

pub fn broken(cause: impl std::fmt::Display) -> Error {
    Error::OutOfResources(format!("the debugger cannot go on: {cause}"))
}

/// # Safety
/// As for [`Dispatch::run`].
unsafe fn run_compiled(dispatch: &Dispatch, arguments: &[u64], rehearsal: Option<&Rehearsal>) -> Result<(), Error> {
    // SAFETY: as the caller says.
    unsafe { rehearsal.map_or_else(|| dispatch.run(arguments), |rehearsal| rehearsal.repeat(dispatch, arguments)) }
}

impl Target {
    /// `None` unless the application runs under the debugger. `source` is the program's OpenCL C.
    pub fn new(kernel: &Arc<Kernel>, range: &Range, source: Option<&[u8]>) -> Option<Box<Self>> {
        let socket = kernel.engine().settings().debugger.clone()?;
        Some(Box::new(Self { socket, kernel: kernel.clone(), range: *range, source: source.map(<[u8]>::to_vec) }))
    }

    /// Runs the launch, which is left to `dispatch` if it can hit no breakpoint. Under the checker it is first run and
    /// undone, to learn where its faults are.
    ///
    /// # Safety
    /// As for [`Dispatch::run`].
    pub unsafe fn run(
        &self,
        dispatch: &Dispatch,
        arguments: &[u64],
        checked: Option<&softwarp_checker::Target>,
    ) -> Result<(), Error> {
        // SAFETY: as the caller says.
        unsafe {
            let rehearsal = checked.map(|target| target.rehearse(dispatch, arguments));
            match self.debug(dispatch, arguments, rehearsal.as_ref())? {
                true => Ok(()),
                false => run_compiled(dispatch, arguments, rehearsal.as_ref()),
            }
        }
    }

    /// Says whether it has run the launch.
    unsafe fn debug(
        &self,
        dispatch: &Dispatch,
        arguments: &[u64],
        rehearsal: Option<&Rehearsal>,
    ) -> Result<bool, Error> {
        let findings = rehearsal.map_or(&[][..], |rehearsal| &rehearsal.findings);
        // A process that outlives the debugger runs on without it.
        let Ok(mut stream) = UnixStream::connect(&self.socket) else { return Ok(false) };
        let breakpoints = match receive(&mut stream) {
            Ok(Request::Resume(breakpoints, _)) if !breakpoints.is_empty() || !findings.is_empty() => breakpoints,
            _ => return Ok(false),
        };
        let subject = Subject::of(&self.kernel, self.source.as_deref())?;
        let mut launch = self.describe(arguments);
        let items = launch.local_size.iter().product();
        // SAFETY: the caller vouches for the kernel.
        let mut memory = unsafe { ProcessMemory::new(&self.kernel, &subject.ir, items, &mut launch.arguments) }?;
        memory.strayed = rehearsal.filter(|rehearsal| rehearsal.has_strayed);
        let suspects = findings.iter().filter_map(|finding| Suspect::new(finding, &subject, &launch)).collect();
        let groups: u64 = launch.num_groups().iter().product();
        let program = Program::new(&subject.ir, launch).map_err(broken)?;
        let mut session = Session::new(stream, &subject, &program, memory, breakpoints, suspects);
        if session.next_group(0).is_none() {
            return Ok(false);
        }
        let (mut compiled, mut done) = (rehearsal.map(|_| dispatch.clone()), 0);
        while done < groups {
            let next = session.next_group(done).map_or(groups, |next| next.min(groups));
            if next == done {
                session.run_group(done)?;
                done += 1;
            } else {
                let dispatch = compiled.take().map_or_else(|| self.compile(&program.launch), Ok)?;
                // SAFETY: as the caller says.
                unsafe { run_compiled(&dispatch.only_groups(done..next), arguments, rehearsal) }?;
                (compiled, done) = (Some(dispatch), next);
            }
        }
        Ok(true)
    }

    fn describe(&self, arguments: &[u64]) -> Launch {
        Launch {
            work_dim: self.range.work_dim,
            global_offset: self.range.offset,
            global_size: self.range.global,
            local_size: self.kernel.local_size(&self.range),
            sub_group_size: self.kernel.sub_group_size(),
            arguments: arguments.to_vec(),
            fused: self.kernel.engine().isa() != Isa::Sse42,
        }
    }

    fn compile(&self, launch: &Launch) -> Result<Dispatch, Error> {
        let facts = RangeFacts::new(launch.global_offset, launch.global_size, launch.local_size);
        let mut variant = self.kernel.variant(facts, Vec::new());
        // Code for shuffling keeps the application's groups.
        variant.options.shuffle = true;
        let code = self.kernel.generate(&variant)?;
        self.kernel.prepare_code(&self.range, variant, code)
    }
}
