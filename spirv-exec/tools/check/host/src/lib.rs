//! The half of the checker that runs in the application. It answers the calls of instrumented kernels, knows the
//! device's memory and the order of commands, and writes down what it finds.

mod launch;
mod memory;
mod races;
mod report;

pub use launch::{Given, Rehearsal, Target};
pub use memory::{Kind, Regions, Rights};
pub use races::{Order, Past, QueueOrder};
pub use report::{Entry, Finding, Frame, Journal, Side, Suppressions, Warning, demangled, plural, printable};

use races::Footprints;
use softwarp_abi::tool::Checks;
use softwarp_engine::{Error, Settings};

/// One for each process.
pub struct Checker {
    pub regions: Regions,
    pub order: Order,
    pub journal: Journal,
    footprints: Footprints,
    checks: Checks,
    counts_same_values: bool,
}

impl Checker {
    /// `None` unless the settings ask for checks.
    pub fn new(settings: &Settings) -> Result<Option<Self>, Error> {
        let Some(checks) = settings.check else { return Ok(None) };
        let suppressions = settings.suppress.as_deref().map(Suppressions::read).transpose().map_err(Error::Settings)?;
        Ok(Some(Self {
            regions: Regions::new(checks),
            order: Order::default(),
            journal: Journal::new(settings.findings.as_deref(), suppressions.unwrap_or_default()),
            footprints: Footprints::default(),
            checks,
            counts_same_values: settings.same_value_writes,
        }))
    }
}
