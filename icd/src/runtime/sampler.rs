//! Samplers.

use super::context::Context;
use crate::handle::{Identity, object};
use opencl_sys::*;
use std::sync::Arc;

pub struct Sampler {
    pub identity: Identity,
    pub context: Arc<Context>,
    /// See [`softwarp_abi::image::sampler`].
    pub bits: u32,
}

object!(Sampler, "sampler", CL_INVALID_SAMPLER, |sampler| Some(&sampler.context));
