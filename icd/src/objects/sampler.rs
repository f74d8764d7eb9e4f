//! Samplers.

use super::context::Context;
use crate::error::{Error, Result, ensure};
use crate::handle::{Identity, object};
use opencl_sys::*;
use softwarp_abi::image::sampler as bits;
use std::sync::Arc;

const NORMALIZATIONS: &[(cl_bool, u32)] = &[(CL_FALSE, 0), (CL_TRUE, bits::NORMALIZED_COORDS)];
const FILTERS: &[(cl_filter_mode, u32)] =
    &[(CL_FILTER_NEAREST, bits::FILTER_NEAREST), (CL_FILTER_LINEAR, bits::FILTER_LINEAR)];
const ADDRESSINGS: &[(cl_addressing_mode, u32)] = &[
    (CL_ADDRESS_NONE, bits::ADDRESS_NONE),
    (CL_ADDRESS_CLAMP_TO_EDGE, bits::ADDRESS_CLAMP_TO_EDGE),
    (CL_ADDRESS_CLAMP, bits::ADDRESS_CLAMP),
    (CL_ADDRESS_REPEAT, bits::ADDRESS_REPEAT),
    (CL_ADDRESS_MIRRORED_REPEAT, bits::ADDRESS_MIRRORED_REPEAT),
];

pub struct Sampler {
    pub identity: Identity,
    pub context: Arc<Context>,
    /// See [`softwarp_abi::image::sampler`].
    pub bits: u32,
    pub modes: Modes,
    /// As the application gave them.
    pub properties: Vec<cl_sampler_properties>,
}

object!(Sampler, "sampler", CL_INVALID_SAMPLER, |sampler| Some(&*sampler.context));

#[derive(Clone, Copy)]
pub struct Modes {
    pub normalized: cl_bool,
    pub addressing: cl_addressing_mode,
    pub filter: cl_filter_mode,
}

impl Sampler {
    pub fn new(context: Arc<Context>, modes: Modes, properties: Vec<cl_sampler_properties>) -> Result<Self> {
        let bits = look_up(NORMALIZATIONS, modes.normalized, "CL_TRUE or CL_FALSE")?
            | look_up(ADDRESSINGS, modes.addressing, "an addressing mode")?
            | look_up(FILTERS, modes.filter, "a filter mode")?;
        let repeats = matches!(modes.addressing, CL_ADDRESS_REPEAT | CL_ADDRESS_MIRRORED_REPEAT);
        ensure!(!repeats || modes.normalized == CL_TRUE, CL_INVALID_VALUE, "repeating needs normalized coordinates");
        Ok(Self { identity: Identity::default(), context, bits, modes, properties })
    }
}

fn look_up(table: &[(cl_uint, u32)], value: cl_uint, expected: &str) -> Result<u32> {
    let row = table.iter().find(|(known, _)| *known == value);
    row.map(|&(_, bits)| bits).ok_or_else(|| Error::new(CL_INVALID_VALUE, format!("{value:#x} is not {expected}")))
}
