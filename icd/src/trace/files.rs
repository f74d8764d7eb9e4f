//! The files that the settings ask for.

use super::names;
use crate::error::Error;
use crate::handle;
use crate::objects::event::EventData;
use softwarp_engine::Settings;
use softwarp_runtime::{Event, Tool};
use softwarp_trace::{CallLog, Names, Timeline, Vocabulary};
use std::sync::{Arc, OnceLock};

/// Where calls are written.
struct Files {
    log: Option<CallLog>,
    timeline: Option<Arc<Timeline>>,
}

/// Set only if there is one.
static FILES: OnceLock<Files> = OnceLock::new();

/// Gives the timeline, if there is one, which must also follow the device's commands.
pub fn start(settings: &Settings) -> Option<Arc<dyn Tool>> {
    let vocabulary = Vocabulary { names: name_command, explain: |error| Error::from(error.clone()).to_string() };
    let log = settings.trace.as_deref().map(CallLog::new);
    let timeline = settings.timeline.as_deref().map(|path| Arc::new(Timeline::new(path, vocabulary)));
    if log.is_some() || timeline.is_some() {
        FILES.get_or_init(|| Files { log, timeline: timeline.clone() });
    }
    timeline.map(|timeline| timeline as _)
}

#[inline]
pub fn is_on() -> bool {
    FILES.get().is_some()
}

pub fn write_line(text: &str) {
    if let Some(log) = FILES.get().and_then(|files| files.log.as_ref()) {
        log.write_line(text);
    }
}

fn name_command(event: &Event) -> Option<Names> {
    let data: &EventData = event.data.downcast_ref()?;
    let command = names::enumerant(data.command_type.into()).trim_start_matches("CL_COMMAND_").to_lowercase();
    Some(Names { command, queue: handle::label(handle::peek(data.queue()?))? })
}

pub(super) fn timeline() -> Option<&'static Timeline> {
    FILES.get()?.timeline.as_deref()
}
