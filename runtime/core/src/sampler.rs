//! Samplers: how a kernel's coordinates pick pixels from an image.

use std::sync::Arc;

use oxalis_driver::image::sampler as bits;

use crate::{Context, Result, ensure};

cl_enum! {
    /// What a coordinate outside the image means.
    pub enum Addressing {
        None = 0x1130 "CL_ADDRESS_NONE",
        ClampToEdge = 0x1131 "CL_ADDRESS_CLAMP_TO_EDGE",
        Clamp = 0x1132 "CL_ADDRESS_CLAMP",
        Repeat = 0x1133 "CL_ADDRESS_REPEAT",
        MirroredRepeat = 0x1134 "CL_ADDRESS_MIRRORED_REPEAT",
    }
}

cl_enum! {
    /// What a coordinate between pixels means.
    pub enum Filter {
        Nearest = 0x1140 "CL_FILTER_NEAREST",
        Linear = 0x1141 "CL_FILTER_LINEAR",
    }
}

/// A way to read images. Clones refer to the same sampler.
#[derive(Clone)]
pub struct Sampler(Arc<Inner>);

by_identity!(Sampler);

struct Inner {
    context: Context,
    normalized: bool,
    addressing: Addressing,
    filter: Filter,
}

impl Sampler {
    /// A sampler whose coordinates run from 0 to 1 if `normalized`, and count pixels otherwise.
    pub fn new(context: &Context, normalized: bool, addressing: Addressing, filter: Filter) -> Result<Self> {
        ensure!(
            normalized || !matches!(addressing, Addressing::Repeat | Addressing::MirroredRepeat),
            InvalidValue,
            "{} needs normalized coordinates",
            addressing.name()
        );
        Ok(Self(Arc::new(Inner { context: context.clone(), normalized, addressing, filter })))
    }

    /// The context.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// Whether coordinates run from 0 to 1.
    pub fn normalized(&self) -> bool {
        self.0.normalized
    }

    /// The addressing mode.
    pub fn addressing(&self) -> Addressing {
        self.0.addressing
    }

    /// The filter.
    pub fn filter(&self) -> Filter {
        self.0.filter
    }

    /// The value that a kernel receives.
    pub(crate) fn bits(&self) -> u32 {
        let coordinates = match self.normalized() {
            true => bits::NORMALIZED_COORDS_TRUE,
            false => bits::NORMALIZED_COORDS_FALSE,
        };
        let addressing = match self.addressing() {
            Addressing::None => bits::ADDRESS_NONE,
            Addressing::ClampToEdge => bits::ADDRESS_CLAMP_TO_EDGE,
            Addressing::Clamp => bits::ADDRESS_CLAMP,
            Addressing::Repeat => bits::ADDRESS_REPEAT,
            Addressing::MirroredRepeat => bits::ADDRESS_MIRRORED_REPEAT,
        };
        let filter = match self.filter() {
            Filter::Nearest => bits::FILTER_NEAREST,
            Filter::Linear => bits::FILTER_LINEAR,
        };
        coordinates | addressing | filter
    }
}
