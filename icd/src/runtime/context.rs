//! Contexts.

use super::device::Device;
use super::queue::Queue;
use crate::error::Error;
use crate::handle::{Handle, Identity, object};
use opencl_sys::*;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};

pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    pub identity: Identity,
    pub device: Arc<Device>,
    /// As the application gave them.
    pub properties: Vec<cl_context_properties>,
    pub destructors: Destructors,
    listener: Option<Listener>,
    queues: Mutex<Vec<Weak<Queue>>>,
}

object!(Context, "context", CL_INVALID_CONTEXT, |context| Some(context));

impl Context {
    pub fn new(device: Arc<Device>, properties: Vec<cl_context_properties>, listener: Option<Listener>) -> Arc<Self> {
        let (identity, destructors, queues) = Default::default();
        Arc::new(Self { identity, device, properties, destructors, listener, queues })
    }

    /// Tells the application's callback what went wrong in a call or a command.
    pub fn report(&self, place: &str, error: &Error) {
        if let Some(listener) = &self.listener {
            listener(&format!("{place}: {error}"));
        }
    }

    pub(super) fn add_queue(&self, queue: &Arc<Queue>) {
        let mut queues = self.queues.lock();
        if queues.len() == queues.capacity() {
            queues.retain(|queue| queue.strong_count() > 0);
        }
        queues.push(Arc::downgrade(queue));
    }

    /// Waits for every command enqueued so far.
    pub fn drain(&self) {
        let queues: Vec<_> = self.queues.lock().iter().filter_map(Weak::upgrade).collect();
        queues.iter().for_each(|queue| queue.drain());
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.device.allocations.free_all_of(self);
        self.destructors.run(self.identity.handle());
    }
}

type Destructor = Box<dyn FnOnce(Handle) + Send>;

/// What the application wants called when an object goes away.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Destructor>>);

impl Destructors {
    pub fn push(&self, destructor: impl FnOnce(Handle) + Send + 'static) {
        self.0.lock().push(Box::new(destructor));
    }

    /// The newest runs first.
    pub(super) fn run(&mut self, handle: Handle) {
        self.0.get_mut().drain(..).rev().for_each(|destructor| destructor(handle));
    }
}
