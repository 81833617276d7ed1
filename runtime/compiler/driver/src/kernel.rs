//! A kernel of a linked program, and the variants of its code.

use std::sync::Arc;
use std::time::{Duration, Instant};

use oxalis_ir::abi::{ArgLayout, Header};
use parking_lot::Mutex;

use crate::codegen::{self, Code, Variant};
use crate::images::ImageFacts;
use crate::launch::{Block, Rim};
use crate::program::Program;
use crate::{Argument, BuildError, Engine, KernelInfo, Launch, Listing, NdRange};

/// After this many variants, launches with new sizes share generic code.
const MAX_SPECIALISED_VARIANTS: usize = 4;

/// A kernel. Its code is generated on first use and shared by all launches of a kind.
pub struct Kernel {
    program: Arc<Program>,
    info: KernelInfo,
    layout: ArgLayout,
    is_block: bool,
    variants: Mutex<Vec<(Variant, Arc<Code>)>>,
}

impl Kernel {
    pub(crate) fn new(program: Arc<Program>, info: KernelInfo) -> Self {
        let is_block = oxalis_host::enqueue::parse_block_kernel(&info.name).is_some();
        Self { program, layout: ArgLayout::of(&info.signature), is_block, info, variants: Mutex::default() }
    }

    /// Its interface and needs.
    pub fn info(&self) -> &KernelInfo {
        &self.info
    }

    /// Binds one argument per parameter and a valid range, for a device with this many threads.
    ///
    /// Fails only for lack of memory or a fault in the compiler.
    pub fn prepare<'a>(
        &self,
        range: &NdRange,
        threads: usize,
        args: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result<Launch, BuildError> {
        let mut boxes = self.header(range, threads).boxes();
        let header = boxes.next().expect("a range is not empty");
        let is_checked = self.program.config.checks.any();
        let mut images = ImageFacts::default();
        let args = args.into_iter().zip(&self.info.signature.args).map(|(arg, declared)| {
            images.note(declared.kind, &arg);
            arg
        });
        let block = Block::new(&header, &self.layout, self.info.local_bytes as usize, is_checked, args);
        // What a block kernel has captured is of any size.
        let largest_object = if self.is_block { u64::MAX } else { block.largest_object };
        let mut compile_time = None;
        let is_uniform = header.box_groups == header.group_count;
        let mut code_for = |header: &Header| {
            let (code, time) = self.code(|may_specialise| {
                // A monitor follows one plan, so all boxes of a checked launch run the same code.
                let specialise = may_specialise && (is_uniform || !is_checked);
                Variant {
                    images: if specialise { images } else { ImageFacts::default() },
                    interior: is_checked && block.interior,
                    ..self.variant(header, largest_object, block.disjoint, specialise)
                }
            })?;
            compile_time = time.into_iter().chain(compile_time).reduce(|a, b| a + b);
            Ok::<_, BuildError>(code)
        };
        let (code, mut rims) = (code_for(&header)?, Vec::new());
        if !is_uniform {
            for header in boxes {
                rims.push(Rim::new(code_for(&header)?, &block, header));
            }
        }
        Ok(Launch { code, block, rims, compile_time })
    }

    /// The size of the work-groups that a launch over this range would have.
    pub fn local_size(&self, range: &NdRange, threads: usize) -> [usize; 3] {
        self.header(range, threads).enqueued_local_size.map(|size| size as usize)
    }

    /// Shows what a launch over this range would run.
    pub fn listing(&self, range: &NdRange, threads: usize) -> Result<Listing, BuildError> {
        let header = self.header(range, threads).boxes().next().expect("a range is not empty");
        codegen::listing(&self.program, &self.info, self.variant(&header, 0, true, true))
    }

    fn variant(&self, header: &Header, largest_argument: u64, disjoint: bool, specialise: bool) -> Variant {
        let largest_object = largest_argument.max(self.program.data.len() as u64);
        // The checker names work-items by their group, and wants to see every access.
        let is_checked = self.program.config.checks.any();
        Variant {
            sizes: oxalis_simt::Variant::for_launch(
                header,
                self.info.groups_matter || is_checked,
                largest_object,
                specialise,
            ),
            disjoint: disjoint && specialise && !is_checked,
            images: ImageFacts::default(),
            interior: false,
        }
    }

    fn header(&self, range: &NdRange, threads: usize) -> Header {
        let widen = |sizes: [usize; 3]| sizes.map(|size| size as u64);
        let global_size = widen(range.global);
        let local_size = (range.local.or(self.info.signature.required_local_size).map(widen))
            .unwrap_or_else(|| self.default_local_size(global_size, threads));
        let data = self.program.data.as_ptr() as u64;
        Header::new(range.dimensions.into(), widen(range.offset), global_size, local_size, data)
    }

    fn default_local_size(&self, global: [u64; 3], threads: usize) -> [u64; 3] {
        let size = oxalis_simt::default_local_size(global, threads, self.info.groups_matter);
        if size.iter().product::<u64>() <= self.info.max_work_group_size as u64 { size } else { [1; 3] }
    }

    /// The code for a launch, and how long it took to get if it was not at hand. `variant_for` is told
    /// whether to specialise.
    fn code(
        &self,
        variant_for: impl Fn(bool) -> Variant,
    ) -> Result<(Arc<Code>, Option<Duration>), BuildError> {
        let config = &self.program.config;
        let specialises =
            !config.debug.generic && (config.engine == Engine::Native || config.debug.interp_wide);
        // Held while compiling, so that threads that need the same code wait for it.
        let mut variants = self.variants.lock();
        let find =
            |wanted| variants.iter().find(|(variant, _)| *variant == wanted).map(|(_, code)| code.clone());
        let mut variant = variant_for(specialises);
        let mut found = find(variant);
        if found.is_none() && variants.len() >= MAX_SPECIALISED_VARIANTS {
            variant = variant_for(false);
            found = find(variant);
        }
        if let Some(code) = found {
            return Ok((code, None));
        }
        let start = Instant::now();
        let code = Arc::new(Code::new(&self.program, &self.info, variant)?);
        variants.push((variant, code.clone()));
        tracing::info!(kernel = self.info.name, ?variant, elapsed = ?start.elapsed(), "code ready");
        Ok((code, Some(start.elapsed())))
    }
}
