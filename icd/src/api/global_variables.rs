//! Access by name to a program's variables, which DPC++ uses for SYCL's `device_global`.

use super::buffer_commands::host_region;
use super::prelude::*;
use crate::runtime::program::Program;
use crate::runtime::transfer::{Region, Shape, Transfer};

const CL_COMMAND_READ_GLOBAL_VARIABLE_INTEL: cl_command_type = 0x418e;
const CL_COMMAND_WRITE_GLOBAL_VARIABLE_INTEL: cl_command_type = 0x418f;

/// A part of a variable, and what keeps it alive.
struct Part {
    region: Region,
    executable: Arc<softwarp_engine::Program>,
}

impl Part {
    fn find(queue: &Queue, program: cl_program, name: Text, offset: usize, size: usize) -> Result<Self> {
        let executable = handle::get_in::<Program>(program, &queue.context)?.executable()?;
        let name = name.required("name")?;
        let Some((start, length)) = executable.host_variable(&name) else {
            bail!(CL_INVALID_ARG_VALUE, "the program has no variable `{name}` that the host may reach");
        };
        let fits = offset.checked_add(size).is_some_and(|end| end <= length);
        ensure!(fits, CL_INVALID_VALUE, "{size} bytes from {offset} do not fit in the {length} of `{name}`");
        Ok(Self { region: host_region(&name, start.cast(), (offset, Shape::line(size)))?, executable })
    }

    fn copy(self, command: Enqueue, queue: &Queue, direction: impl FnOnce(Region) -> Transfer) -> Result<()> {
        let (transfer, engine) = (direction(self.region), queue.context.device.engine.clone());
        command.run(transfer.is_tiny(), move || {
            let _alive = &self.executable;
            transfer.run(&engine);
            Ok(())
        })
    }
}

#[entry]
fn clEnqueueReadGlobalVariableINTEL(
    queue: Arc<Queue>,
    program: cl_program,
    name: Text,
    blocking: cl_bool,
    size: usize,
    offset: usize,
    ptr: *mut c_void,
    events: Events,
) -> Result<()> {
    let command = Enqueue::new(&queue, CL_COMMAND_READ_GLOBAL_VARIABLE_INTEL, events)?.blocking(blocking);
    let target = host_region("ptr", ptr, (0, Shape::line(size)))?;
    Part::find(&queue, program, name, offset, size)?.copy(command, &queue, |source| Transfer::copy(target, source))
}

#[entry]
fn clEnqueueWriteGlobalVariableINTEL(
    queue: Arc<Queue>,
    program: cl_program,
    name: Text,
    blocking: cl_bool,
    size: usize,
    offset: usize,
    ptr: *const c_void,
    events: Events,
) -> Result<()> {
    let command = Enqueue::new(&queue, CL_COMMAND_WRITE_GLOBAL_VARIABLE_INTEL, events)?.blocking(blocking);
    let source = host_region("ptr", ptr, (0, Shape::line(size)))?;
    Part::find(&queue, program, name, offset, size)?.copy(command, &queue, |target| Transfer::copy(target, source))
}
