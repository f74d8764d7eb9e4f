//! Devices. A process may have several, which share nothing but the tools that they are given.

use crate::allocation::Budget;
use crate::context::{AllocationInfo, AllocationTable};
use crate::scheduler::Scheduler;
use crate::{Result, Tool};
use softwarp_engine::{DeviceProfile, Engine, Settings};
use std::sync::Arc;

pub struct Device {
    /// Has the cores and the profile.
    engine: Arc<Engine>,
    tools: Vec<Arc<dyn Tool>>,
    pub(crate) budget: Budget,
    pub(crate) allocations: AllocationTable,
    pub(crate) scheduler: Arc<Scheduler>,
}

impl Device {
    /// The settings give the cores and the profile, and the profile gives the memory budget. Of the tools, the first
    /// that has a say in a kernel's code or its launch prevails. Starts no thread.
    pub fn new(settings: Settings, tools: Vec<Arc<dyn Tool>>) -> Result<Arc<Self>> {
        let code_options = tools.iter().find_map(|tool| tool.code_options());
        let engine = Engine::for_tool(settings, code_options)?;
        Ok(Arc::new(Self {
            budget: Budget::new(engine.profile().global_memory),
            allocations: AllocationTable::default(),
            scheduler: Scheduler::new(engine.threads(), engine.settings().shuffle),
            engine,
            tools,
        }))
    }

    /// Builds and loads the programs whose kernels this device runs.
    #[inline]
    pub fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    #[inline]
    pub fn profile(&self) -> &DeviceProfile {
        self.engine.profile()
    }

    pub fn cores(&self) -> usize {
        self.engine.threads()
    }

    #[inline]
    pub fn tools(&self) -> &[Arc<dyn Tool>] {
        &self.tools
    }

    /// What all its contexts have allocated by address, in rising order.
    pub fn allocations(&self) -> Vec<AllocationInfo> {
        self.allocations.list()
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.scheduler.shut_down();
    }
}
