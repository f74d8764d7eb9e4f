//! Events.

use super::prelude::*;
use crate::runtime::event::{Event, EventList};

type Notify = Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>;

/// At least one event, all of one context.
pub fn same_context_events(list: &List<cl_event>) -> Result<EventList> {
    let events: EventList =
        list.required("event_list")?.iter().map(|&event| handle::get(event)).collect::<Result<_>>()?;
    events.iter().try_for_each(|event| handle::check_context(&**event, events[0].context()))?;
    Ok(events)
}

#[entry]
fn clCreateUserEvent(context: Arc<Context>) -> Result<Arc<Event>> {
    Ok(Event::user(context))
}

#[entry]
fn clSetUserEventStatus(event: Arc<Event>, execution_status: cl_int) -> Result<()> {
    ensure!(event.queue().is_none(), CL_INVALID_EVENT, "the event is a command's, not a user event");
    ensure!(execution_status <= CL_COMPLETE, CL_INVALID_VALUE, "the status is neither CL_COMPLETE nor negative");
    event.set_status(execution_status)
}

#[entry]
fn clWaitForEvents(event_list: List<cl_event>) -> Result<()> {
    // A failure does not end the wait for the others.
    same_context_events(&event_list)?.iter().map(Event::wait).fold(Ok(()), Result::and)
}

#[entry]
fn clSetEventCallback(
    event: Arc<Event>,
    command_exec_callback_type: cl_int,
    pfn_notify: Notify,
    user_data: *mut c_void,
) -> Result<()> {
    let (Some(notify), data) = (pfn_notify, UserData::new(user_data)) else {
        bail!(CL_INVALID_VALUE, "pfn_notify is null")
    };
    ensure!(
        matches!(command_exec_callback_type, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE),
        CL_INVALID_VALUE,
        "a callback is for CL_SUBMITTED, CL_RUNNING or CL_COMPLETE"
    );
    // SAFETY: the application gave this function to be called like this.
    event.on_status(command_exec_callback_type, move |event, status| unsafe {
        notify(handle::peek(event), status, data.get())
    });
    Ok(())
}

#[entry]
fn clRetainEvent(event: Arc<Event>) -> Result<()> {
    handle::retain(event);
    Ok(())
}

#[entry]
fn clReleaseEvent(event: Arc<Event>) -> Result<()> {
    handle::release(event)
}

#[entry]
fn clGetEventInfo(event: Arc<Event>, param_name: cl_event_info, info: Info) -> Result<()> {
    info.answer(match param_name {
        CL_EVENT_COMMAND_QUEUE => event.queue().into(),
        CL_EVENT_CONTEXT => event.context().into(),
        CL_EVENT_COMMAND_TYPE => event.command_type.into(),
        CL_EVENT_COMMAND_EXECUTION_STATUS => event.poll().into(),
        CL_EVENT_REFERENCE_COUNT => event.identity.references().into(),
        _ => return unknown_query(param_name),
    })
}

#[entry]
fn clGetEventProfilingInfo(event: Arc<Event>, param_name: cl_profiling_info, info: Info) -> Result<()> {
    ensure!(event.observe() == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not complete");
    let [queued, submitted, started, ended] = event.times();
    ensure!(queued != 0, CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not of a queue with CL_QUEUE_PROFILING_ENABLE");
    info.answer(match param_name {
        CL_PROFILING_COMMAND_QUEUED => queued.into(),
        CL_PROFILING_COMMAND_SUBMIT => submitted.into(),
        CL_PROFILING_COMMAND_START => started.into(),
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => ended.into(),
        _ => return unknown_query(param_name),
    })
}
