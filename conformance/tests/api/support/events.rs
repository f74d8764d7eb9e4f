//! Events, and commands that run the test's own code.

use super::*;

type Task = Box<dyn FnOnce() + Send>;

pub fn status_of(event: &Owned) -> cl_int {
    query!(clGetEventInfo(event.handle, CL_EVENT_COMMAND_EXECUTION_STATUS)).unwrap().value()
}

pub fn wait_for(event: &Owned) -> cl_int {
    unsafe { clWaitForEvents(1, &event.handle) }
}

pub fn end(event: &Owned, status: cl_int) {
    check!(clSetUserEventStatus(event.handle, status));
}

/// Makes a call whose last three parameters are a wait list and an event, and gives the event.
pub fn command(
    after: &[&Owned],
    call: impl FnOnce(cl_uint, *const cl_event, *mut cl_event) -> cl_int,
) -> Result<Owned, cl_int> {
    let handles: Vec<_> = after.iter().map(|event| event.handle).collect();
    let ((count, handles), mut event) = (list(&handles), null_mut());
    result(call(count, handles, &mut event)).map(|()| Owned::new(event, clReleaseEvent))
}

impl Session {
    pub fn user_event(&self) -> Owned {
        Owned::new(create!(clCreateUserEvent(self.context.handle)).unwrap(), clReleaseEvent)
    }

    /// Enqueues a closure as a native kernel.
    pub fn task(&self, after: &[&Owned], task: impl FnOnce() + Send + 'static) -> Owned {
        extern "C" fn call(block: *mut c_void) {
            let task = unsafe { Box::from_raw(*block.cast::<*mut Task>()) };
            task();
        }
        let mut task = Box::into_raw(Box::new(Box::new(task) as Task));
        let (queue, block) = (self.queue.handle, (&raw mut task).cast());
        let enqueue = |count, events, event| unsafe {
            clEnqueueNativeKernel(queue, Some(call), block, size_of::<usize>(), 0, null(), null(), count, events, event)
        };
        command(after, enqueue).unwrap()
    }

    pub fn flush(&self) {
        check!(clFlush(self.queue.handle));
    }
}
