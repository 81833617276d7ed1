//! Samplers.

use crate::boundary::{Code, Properties, Ref, Reply, Result, bail, ensure, entry_points, object, publish};
use crate::context::Context;
use opencl_sys::*;
use oxalis_core::{Addressing, Filter};

pub struct Sampler {
    pub core: oxalis_core::Sampler,
    pub context: Ref<Context>,
    properties: Vec<cl_sampler_properties>,
}

object!(Sampler, cl_sampler, InvalidSampler, clRetainSampler, clReleaseSampler(sampler));

entry_points!(
    fn clCreateSamplerWithProperties(
        context: Ref<Context>,
        sampler_properties: Properties<cl_sampler_properties>,
    ) -> Result<cl_sampler> {
        let known = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
        let values = sampler_properties.values(known.map(u64::from), Code::InvalidValue)?;
        let value = |index: usize, default| {
            values[index].map_or(default, |value| value.try_into().unwrap_or(u32::MAX))
        };
        let modes = [value(0, CL_TRUE), value(1, CL_ADDRESS_CLAMP), value(2, CL_FILTER_NEAREST)];
        create(context, modes, sampler_properties.0)
    }

    fn clCreateSampler(
        context: Ref<Context>,
        normalized_coords: u32,
        addressing_mode: u32,
        filter_mode: u32,
    ) -> Result<cl_sampler> {
        create(context, [normalized_coords, addressing_mode, filter_mode], &[])
    }

    fn clGetSamplerInfo(sampler: Ref<Sampler>, param_name: u32, reply: Reply) -> Result<()> {
        match param_name {
            CL_SAMPLER_REFERENCE_COUNT => reply.uint(sampler.references()),
            CL_SAMPLER_CONTEXT => reply.handle(sampler.context.handle()),
            CL_SAMPLER_NORMALIZED_COORDS => reply.boolean(sampler.core.normalized()),
            CL_SAMPLER_ADDRESSING_MODE => reply.uint(sampler.core.addressing() as u32),
            CL_SAMPLER_FILTER_MODE => reply.uint(sampler.core.filter() as u32),
            CL_SAMPLER_PROPERTIES => reply.list(&sampler.properties),
            _ => reply.unknown(param_name),
        }
    }
);

fn create(
    context: Ref<Context>,
    [normalized, addressing, filter]: [u32; 3],
    properties: &[cl_sampler_properties],
) -> Result<cl_sampler> {
    ensure!(normalized <= CL_TRUE, InvalidValue, "normalized_coords is {normalized}, not a cl_bool");
    let Some(addressing) = Addressing::from_code(addressing) else {
        bail!(InvalidValue, "addressing_mode {addressing:#x} is not a CL_ADDRESS_* mode");
    };
    let Some(filter) = Filter::from_code(filter) else {
        bail!(InvalidValue, "filter_mode {filter:#x} is not a CL_FILTER_* mode");
    };
    let core = oxalis_core::Sampler::new(&context.core, normalized == CL_TRUE, addressing, filter)?;
    Ok(publish(Sampler { core, context, properties: properties.to_vec() }))
}
