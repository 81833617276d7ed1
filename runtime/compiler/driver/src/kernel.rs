//! A kernel of a linked program, and the variants of its code.

use std::sync::Arc;
use std::time::{Duration, Instant};

use oxalis_ir::abi::{ArgLayout, Header};
use parking_lot::Mutex;

use crate::codegen::{self, Code, Variant};
use crate::images::ImageFacts;
use crate::launch::Block;
use crate::program::Program;
use crate::{Argument, BuildError, Engine, KernelInfo, Launch, Listing, NdRange};

/// After this many variants, launches with new sizes share generic code.
const MAX_SPECIALISED_VARIANTS: usize = 4;

/// A kernel. Its code is generated on first use and shared by all launches of a kind.
pub struct Kernel {
    program: Arc<Program>,
    info: KernelInfo,
    layout: ArgLayout,
    variants: Mutex<Vec<(Variant, Arc<Code>)>>,
}

impl Kernel {
    pub(crate) fn new(program: Arc<Program>, info: KernelInfo) -> Self {
        Self { program, layout: ArgLayout::of(&info.signature), info, variants: Mutex::default() }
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
        let header = self.header(range, threads);
        let is_checked = self.program.config.checks.any();
        let mut images = ImageFacts::default();
        let args = args.into_iter().zip(&self.info.signature.args).map(|(arg, declared)| {
            images.note(declared.kind, &arg);
            arg
        });
        let block = Block::new(&header, &self.layout, self.info.local_bytes as usize, is_checked, args);
        let (code, compile_time) = self.code(|specialise| Variant {
            images: if specialise { images } else { ImageFacts::default() },
            ..self.variant(&header, block.largest_object, block.disjoint, specialise)
        })?;
        Ok(Launch { code, block, compile_time })
    }

    /// Shows what a launch over this range would run.
    pub fn listing(&self, range: &NdRange, threads: usize) -> Result<Listing, BuildError> {
        codegen::listing(&self.program, &self.info, self.variant(&self.header(range, threads), 0, true, true))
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
