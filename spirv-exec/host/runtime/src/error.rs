use std::any::Any;

pub type Result<T> = std::result::Result<T, Error>;

/// Why a call or a command failed. The text is for the user.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Engine(#[from] softwarp_engine::Error),
    /// The device's budget or the machine's memory is used up.
    #[error("{0}")]
    AllocationFailed(String),
    #[error("{size} bytes at offset {offset} do not fit an object of {limit} bytes")]
    OutOfRange { offset: usize, size: usize, limit: usize },
    #[error("the region reaches past the end of the address space")]
    AddressOverflow,
    #[error("{0:#x} is not a live allocation of this context")]
    NotAllocated(usize),
    /// With the application's own code.
    #[error("the application ended a user event with this status")]
    Aborted(i32),
    #[error("the status of a user event can be set only once")]
    AlreadyEnded,
    /// With the first failure of the chain.
    #[error("an awaited event failed with {0}")]
    DependencyFailed(Box<Error>),
    #[error("a command of this queue failed: {0}")]
    QueueFault(Box<Error>),
    #[error("a bug in Softwarp: {0}")]
    Panicked(String),
}

impl Error {
    pub fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let literal = payload.downcast_ref::<&str>().copied();
        Self::Panicked(formatted.or(literal).unwrap_or("it panicked").into())
    }

    /// What this failure is to whoever waited for the event that ended with it.
    pub(crate) fn passed_on(&self) -> Self {
        match self {
            Self::DependencyFailed(_) => self.clone(),
            _ => Self::DependencyFailed(Box::new(self.clone())),
        }
    }
}
