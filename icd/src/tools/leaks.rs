//! Names what the application never released, as the process ends, in the log, the trace and the checker's report.

use super::{check, trace};
use crate::handle;
use crate::runtime::device::PLATFORM;
use std::collections::BTreeMap;
use std::sync::OnceLock;

/// More of one kind are only counted.
const MOST_NAMED: usize = 8;

/// The process that asked. A forked child does not answer for its parent's objects.
static PROCESS: OnceLock<u32> = OnceLock::new();

/// Unlike an `atexit` handler, this runs after the destructors of the program's static objects.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = report;

pub(super) fn watch() {
    PROCESS.get_or_init(std::process::id);
}

extern "C" fn report() {
    if PROCESS.get() != Some(&std::process::id()) {
        return;
    }
    let mut kinds = BTreeMap::<&str, Vec<String>>::new();
    for (kind, handle) in handle::held() {
        kinds.entry(kind).or_default().extend(handle::label(handle));
    }
    for allocation in PLATFORM.device.iter().flat_map(|device| device.allocations.all_shared()) {
        let text = format!("{} bytes at {:#x}", allocation.size, allocation.address);
        kinds.entry("SVM or USM allocation").or_default().push(text);
    }
    for (kind, names) in kinds {
        let (plural, rest) =
            (if names.len() > 1 { "s" } else { "" }, if names.len() > MOST_NAMED { ", ..." } else { "" });
        let named = names[..names.len().min(MOST_NAMED)].join(", ");
        let message = format!("{} {kind}{plural} never released: {named}{rest}", names.len());
        log::warn!("{message}");
        trace::write_line(&message);
        check::warn("leak", || message);
    }
}
