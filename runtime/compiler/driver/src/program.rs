//! A linked program: what its kernels share.
//!
//! Everything that the API can ask about a program is in its [`Summary`]. When that comes from the cache, the
//! front end does not run unless some kernel's machine code is missing from the cache too.

use std::sync::{Arc, OnceLock};

use oxalis_host::enqueue::parse_block_kernel;
use oxalis_ir::{Module, Space};
use serde::{Deserialize, Serialize};

use crate::aligned::Aligned;
use crate::binary::Unit;
use crate::cache::Key;
use crate::compiler::Checked;
use crate::{Binary, BinaryKind, BuildError, Built, Cache, Config, Kernel, KernelInfo, front, info, link};

pub struct Program {
    pub config: Arc<Config>,
    /// The variables outside local and private memory.
    pub data: Arc<Aligned>,
    /// Whether every unit allows denormal numbers to be flushed.
    pub flush_denormals: bool,
    key: Option<Key>,
    units: Vec<Arc<Unit>>,
    module: OnceLock<Module>,
}

#[derive(Serialize, Deserialize)]
struct Summary {
    log: String,
    kernels: Vec<KernelInfo>,
    data_bytes: usize,
    data_align: usize,
    global_variable_bytes: u64,
    /// Offsets in the data, with the bytes that start there.
    initial: Vec<(usize, Vec<u8>)>,
    /// Offsets of pointers in the data, with the offsets that they point to.
    pointers: Vec<(usize, i64)>,
}

impl Program {
    /// Makes an executable. `check` runs the front end, and `source` is what its log may quote.
    pub fn build(
        config: &Arc<Config>,
        units: Vec<Arc<Unit>>,
        source: &[u8],
        check: impl FnOnce() -> Result<Checked, BuildError>,
    ) -> Result<Built, BuildError> {
        let languages: Vec<_> = units.iter().map(|unit| unit.language as u8).collect();
        let parts =
            units.iter().flat_map(|unit| [unit.options.as_bytes(), &unit.text]).chain([&languages[..]]);
        // A hit would skip the stages that these switches are about.
        let key =
            (config.cache.is_some() && !config.debug.dump && !config.debug.verify).then(|| Key::of(parts));
        let cache = config.cache.as_ref().zip(key.map(|key| key.and(source)));
        let module = OnceLock::new();
        let summary = match cache.and_then(|(cache, key)| cache.get(key, "program")) {
            Some(summary) => summary,
            None => {
                let (modules, log) = check()?;
                let with_log = |errors| BuildError::program(format!("{log}{errors}"));
                let linked = link::link(modules).map_err(with_log)?;
                let non_uniform = units.iter().all(|unit| front::allows_non_uniform_groups(unit));
                let kernels = info::describe_kernels(&linked, non_uniform).map_err(with_log)?;
                let summary = Summary::new(module.get_or_init(|| linked), kernels, log);
                cache.inspect(|(cache, key)| cache.put(*key, &summary));
                summary
            }
        };

        let program = Arc::new(Self {
            config: config.clone(),
            data: Arc::new(summary.load_data()?),
            flush_denormals: units.iter().all(|unit| front::flushes_denormals(unit)),
            key,
            units: units.clone(),
            module,
        });
        let all = summary.kernels.into_iter().map(|info| Arc::new(Kernel::new(program.clone(), info)));
        let (blocks, kernels) = all.partition(|kernel| parse_block_kernel(&kernel.info().name).is_some());
        let global_variable_bytes = summary.global_variable_bytes;
        Ok(Built {
            binary: Arc::new(Binary {
                kind: BinaryKind::Executable,
                units,
                kernels,
                blocks,
                global_variable_bytes,
            }),
            log: summary.log,
        })
    }

    /// The linked IR. Call this on the compiler's thread.
    pub fn module(&self) -> &Module {
        self.module.get_or_init(|| {
            let modules = front::recompile(&self.units).expect("this compiler accepted these units");
            link::link(modules).expect("this compiler linked these units")
        })
    }

    /// The cache, and the key of everything that is derived from this program.
    pub fn cache(&self) -> Option<(&Cache, Key)> {
        self.config.cache.as_ref().zip(self.key)
    }
}

impl Summary {
    fn new(module: &Module, kernels: Vec<KernelInfo>, log: String) -> Self {
        let variables = module.globals.values().filter(|global| global.space == Space::Global);
        let global_variable_bytes = variables.map(|global| global.size).sum();
        let mut summary = Self {
            log,
            kernels,
            data_bytes: 0,
            data_align: 1,
            global_variable_bytes,
            initial: Vec::new(),
            pointers: Vec::new(),
        };
        for global in module.globals.values().filter(|global| global.space != Space::Local) {
            summary.data_bytes = summary.data_bytes.max((global.offset + global.size) as usize);
            summary.data_align = summary.data_align.max(global.align as usize);
            summary.initial.push((global.offset as usize, global.init.to_vec()));
            summary.pointers.extend(global.relocations.iter().map(|pointer| {
                let target = module.globals[pointer.target].offset as i64;
                ((global.offset + pointer.at) as usize, target.wrapping_add(pointer.addend))
            }));
        }
        summary
    }

    fn load_data(&self) -> Result<Aligned, BuildError> {
        let mut data = Aligned::new(self.data_bytes, self.data_align).map_err(BuildError::resources)?;
        let base = data.as_ptr() as u64;
        let mut write =
            |at: usize, bytes: &[u8]| data.as_mut_slice()[at..][..bytes.len()].copy_from_slice(bytes);
        self.initial.iter().for_each(|(at, bytes)| write(*at, bytes));
        self.pointers
            .iter()
            .for_each(|&(at, target)| write(at, &base.wrapping_add_signed(target).to_ne_bytes()));
        Ok(data)
    }
}
