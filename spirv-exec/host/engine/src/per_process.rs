use parking_lot::Mutex;
use std::sync::Arc;

/// A value that is made at first use, and made again in a forked child, where its threads and children are gone.
pub struct PerProcess<T>(Mutex<Option<(u32, Arc<T>)>>);

impl<T> PerProcess<T> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn get(&self, make: impl FnOnce() -> T) -> Arc<T> {
        let process = std::process::id();
        let mut slot = self.0.lock();
        // Dropping the parent's value would wait for its threads and end its children.
        std::mem::forget(slot.take_if(|(owner, _)| *owner != process));
        slot.get_or_insert_with(|| (process, Arc::new(make()))).1.clone()
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        std::mem::forget(self.0.get_mut().take_if(|(owner, _)| *owner != std::process::id()));
    }
}
