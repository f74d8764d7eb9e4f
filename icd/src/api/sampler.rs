//! Samplers.

use super::image::check_image_support;
use super::prelude::*;
use crate::objects::sampler::{Modes, Sampler};

#[entry]
fn clCreateSampler(
    context: Arc<Context>,
    normalized_coords: cl_bool,
    addressing_mode: cl_addressing_mode,
    filter_mode: cl_filter_mode,
) -> Result<Arc<Sampler>> {
    check_image_support(&context)?;
    let modes = Modes { normalized: normalized_coords, addressing: addressing_mode, filter: filter_mode };
    Sampler::new(context, modes, Vec::new()).map(Arc::new)
}

#[entry]
fn clCreateSamplerWithProperties(
    context: Arc<Context>,
    sampler_properties: In<cl_sampler_properties>,
) -> Result<Arc<Sampler>> {
    check_image_support(&context)?;
    let properties = sampler_properties.properties(CL_INVALID_VALUE)?;
    let mut modes = Modes { normalized: CL_TRUE, addressing: CL_ADDRESS_CLAMP, filter: CL_FILTER_NEAREST };
    for (name, value) in properties.pairs() {
        let mode = match name.try_into() {
            Ok(CL_SAMPLER_NORMALIZED_COORDS) => &mut modes.normalized,
            Ok(CL_SAMPLER_ADDRESSING_MODE) => &mut modes.addressing,
            Ok(CL_SAMPLER_FILTER_MODE) => &mut modes.filter,
            _ => bail!(CL_INVALID_VALUE, "{name:#x} is not a property of a sampler"),
        };
        let Ok(value) = value.try_into() else { bail!(CL_INVALID_VALUE, "{value:#x} is no value for {name:#x}") };
        *mode = value;
    }
    Sampler::new(context, modes, properties.list).map(Arc::new)
}

#[entry]
fn clRetainSampler(sampler: Arc<Sampler>) -> Result<()> {
    handle::retain(sampler);
    Ok(())
}

#[entry]
fn clReleaseSampler(sampler: Arc<Sampler>) -> Result<()> {
    handle::release(sampler)
}

#[entry]
fn clGetSamplerInfo(sampler: Arc<Sampler>, param_name: cl_sampler_info, info: Info) -> Result<()> {
    info.answer(match param_name {
        CL_SAMPLER_REFERENCE_COUNT => sampler.identity.references().into(),
        CL_SAMPLER_CONTEXT => (&sampler.context).into(),
        CL_SAMPLER_NORMALIZED_COORDS => sampler.modes.normalized.into(),
        CL_SAMPLER_ADDRESSING_MODE => sampler.modes.addressing.into(),
        CL_SAMPLER_FILTER_MODE => sampler.modes.filter.into(),
        CL_SAMPLER_PROPERTIES => Answer::array(&sampler.properties),
        _ => return unknown_query(param_name),
    })
}
