//! From a kernel's IR to something that runs: optimise, vectorise, select instructions.

use std::fmt::Display;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use oxalis_check::Plan;
use oxalis_interp::Interpreter;
use oxalis_ir::cfg::Cfg;
use oxalis_ir::{ArgKind, FuncId, Function, Inlining, Module, Op, abi};
use oxalis_simt::{ArenaSize, CodeShape, Lowered};
use oxalis_x64::{Executable, FloatMode};
use serde::{Deserialize, Serialize};

use crate::aligned::Aligned;
use crate::images::ImageFacts;
use crate::program::Program;
use crate::reach::Reach;
use crate::{BuildError, Debug, Engine, KernelInfo, Shape, link, thread};

/// What each stage makes of a kernel, for people to read.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// The optimised IR of one work-item.
    pub ir: String,
    /// The IR of whole work-groups.
    pub lowered_ir: String,
    /// The machine code.
    pub assembly: String,
    /// Why the kernel was or was not vectorised, each after its place in the source.
    pub remarks: Vec<String>,
}

/// The facts about a launch that its code relies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    pub sizes: oxalis_simt::Variant,
    /// No two buffer arguments overlap, so each is as good as `restrict`.
    pub disjoint: bool,
    pub images: ImageFacts,
    /// For the checker: a pointer argument may be anywhere in its object.
    pub interior: bool,
}

/// One variant of a kernel, ready to run.
pub struct Code {
    /// The kernel's name.
    pub name: String,
    pub enqueues: bool,
    /// See [`crate::Launch::cost`].
    pub cost: Option<u64>,
    pub arena: ArenaSize,
    /// Present if the code is instrumented.
    pub plan: Option<Arc<Plan>>,
    runner: Runner,
    flush_denormals: bool,
    /// Launch blocks point here, and may outlive the program.
    _data: Arc<Aligned>,
}

enum Runner {
    Native(Executable),
    Items(Interpreter),
    Lowered(Interpreter),
}

/// What the cache keeps of native code.
#[derive(Serialize, Deserialize)]
struct Stored {
    cost: Option<u64>,
    arena: ArenaSize,
    machine_code: Vec<u8>,
}

impl Code {
    pub fn new(program: &Program, info: &KernelInfo, variant: Variant) -> Result<Self, BuildError> {
        let stages = Stages::new(program, info, variant);
        let (cost, arena, runner) = if program.config.engine == Engine::Native && !stages.debug.interp_wide {
            let stored = stages.cached_machine_code()?;
            (stored.cost, stored.arena, Runner::Native(stages.load(&stored.machine_code)?))
        } else {
            thread::run(|| Ok(stages.interpreted()))?
        };
        Ok(Self {
            name: info.name.clone(),
            enqueues: info.enqueues,
            plan: stages.plan.into_inner().map(Arc::new),
            cost,
            arena,
            runner,
            flush_denormals: program.flush_denormals,
            _data: program.data.clone(),
        })
    }

    /// # Safety
    /// The arguments must be what [`abi::Entry`] asks for, and the kernel must stay inside its memory.
    pub unsafe fn run(&self, launch: *const u8, groups: Range<u64>, local: *mut u8, arena: *mut u8) {
        // The interpreter shares its arithmetic with the constant folder, which never flushes.
        let _mode = FloatMode::enter(self.flush_denormals && matches!(self.runner, Runner::Native(_)));
        // SAFETY: lowered kernels have this signature, and the caller vouches for the rest.
        unsafe {
            match &self.runner {
                Runner::Native(executable) => {
                    let entry = std::mem::transmute::<*const u8, abi::Entry>(executable.entry());
                    entry(launch, groups.start, groups.end, local, arena);
                }
                Runner::Items(interpreter) => interpreter.run_groups(launch, groups, local),
                Runner::Lowered(interpreter) => {
                    interpreter.call(&[
                        &[launch as u64],
                        &[groups.start],
                        &[groups.end],
                        &[local as u64],
                        &[arena as u64],
                    ]);
                }
            }
        }
    }
}

pub fn listing(program: &Program, info: &KernelInfo, variant: Variant) -> Result<Listing, BuildError> {
    let stages = Stages::new(program, info, variant);
    thread::run(|| {
        let (module, kernel) = stages.optimized();
        let lowered = stages.lower(&module, kernel);
        let remark =
            |remark: &oxalis_simt::Remark| format!("{}{}", link::prefix(&module, remark.loc), remark.text);
        Ok(Listing {
            ir: format!("{module:#}"),
            lowered_ir: format!("{:#}", lowered.module),
            assembly: oxalis_x64::assembly(&lowered.module, lowered.entry),
            remarks: lowered.remarks.iter().map(remark).collect(),
        })
    })
}

struct Stages<'p> {
    program: &'p Program,
    info: &'p KernelInfo,
    variant: Variant,
    debug: Debug,
    plan: OnceLock<Plan>,
}

impl<'p> Stages<'p> {
    fn new(program: &'p Program, info: &'p KernelInfo, variant: Variant) -> Self {
        Self { program, info, variant, debug: program.config.debug, plan: OnceLock::new() }
    }

    fn dump<T: Display>(&self, stage: &str, text: impl FnOnce() -> T) {
        if self.debug.dump {
            eprintln!("; ---- {} after {stage}\n{:#}", self.info.name, text());
        }
    }

    fn extracted(&self) -> (Module, FuncId) {
        let linked = self.program.module();
        let reach = Reach::of(linked, FuncId(self.info.function)).expect("linking refuses recursion");
        let (module, kernel) = reach.extract(linked);
        self.dump("the front end", || &module);
        if self.debug.verify {
            oxalis_ir::verify(&module).expect("the front end makes valid IR");
        }
        (module, kernel)
    }

    fn optimized(&self) -> (Module, FuncId) {
        let (mut module, kernel) = self.extracted();
        self.variant.images.apply(&mut module, kernel);
        if self.variant.disjoint {
            let args = module.functions[kernel].kernel.iter_mut().flat_map(|signature| &mut signature.args);
            args.for_each(|arg| arg.is_restrict |= matches!(arg.kind, ArgKind::Global | ArgKind::Constant));
        }
        if self.info.non_uniform {
            // Groups at the rim are smaller than the required size. Code for the others has it from its variant.
            module.functions[kernel]
                .kernel
                .iter_mut()
                .for_each(|signature| signature.required_local_size = None);
        }
        if !self.debug.keep_calls && !self.program.config.checks.any() {
            // A call runs one lane at a time, so `noinline` yields to the inliner's own budgets.
            let wishes = module.functions.values_mut().map(|function| &mut function.inlining);
            wishes.filter(|wish| **wish == Inlining::Never).for_each(|wish| *wish = Inlining::Auto);
        }
        let checks = self.program.config.checks;
        let options = oxalis_opt::Options { verify: self.debug.verify, exact_reads: checks.any() };
        oxalis_opt::optimize_for(&mut module, kernel, self.variant.sizes.launch(), &options);
        if checks.any() {
            self.plan
                .get_or_init(|| oxalis_check::instrument(&mut module, kernel, checks, self.variant.interior));
            oxalis_opt::optimize_for(&mut module, kernel, self.variant.sizes.launch(), &options);
        }
        self.dump("optimisation", || &module);
        (module, kernel)
    }

    fn lower(&self, module: &Module, kernel: FuncId) -> Lowered {
        let shape = match self.debug.shape {
            Shape::Auto => CodeShape::Auto,
            Shape::Scalar => CodeShape::Scalar,
            Shape::Lanes(count) => CodeShape::Lanes(count),
            Shape::Block(x, y) => CodeShape::Block(x, y),
            Shape::Packed(count) => CodeShape::Packed(count),
        };
        let options = oxalis_simt::Options { shape, verify: self.debug.verify };
        let lowered = oxalis_simt::lower(module, kernel, self.variant.sizes, &options);
        for remark in &lowered.remarks {
            tracing::debug!(kernel = self.info.name, line = remark.loc.line, "{}", remark.text);
            self.dump("a choice", || &remark.text);
        }
        self.dump("vectorisation", || &lowered.module);
        lowered
    }

    fn interpreted(&self) -> (Option<u64>, ArenaSize, Runner) {
        let as_written = self.debug.no_opt && !self.debug.interp_wide && !self.program.config.checks.any();
        let (module, kernel) = if as_written { self.extracted() } else { self.optimized() };
        if self.debug.interp_wide {
            let lowered = self.lower(&module, kernel);
            return (None, lowered.arena, Runner::Lowered(Interpreter::new(lowered.module, lowered.entry)));
        }
        (None, ArenaSize::default(), Runner::Items(Interpreter::new(module, kernel)))
    }

    fn machine_code(&self) -> Stored {
        let (module, kernel) = self.optimized();
        let lowered = self.lower(&module, kernel);
        self.dump("instruction selection", || oxalis_x64::assembly(&lowered.module, lowered.entry));
        let machine_code = oxalis_x64::compile(&lowered.module, lowered.entry).to_bytes();
        Stored { cost: straight_line_cost(&module.functions[kernel]), arena: lowered.arena, machine_code }
    }

    fn cached_machine_code(&self) -> Result<Stored, BuildError> {
        let generate = || thread::run(|| Ok(self.machine_code()));
        // Instrumented code is of no use without its plan, which is not stored.
        let cache = self.program.cache().filter(|_| !self.program.config.checks.any());
        let Some((cache, program)) = cache else { return generate() };
        let key = program.and(
            format!(
                "x86-64-v3 {} {:?} {:?}",
                self.info.function,
                self.variant,
                (self.debug.shape, self.debug.keep_calls)
            )
            .as_bytes(),
        );
        match cache.get(key, &self.info.name) {
            Some(stored) => Ok(stored),
            None => generate().inspect(|stored| cache.put(key, stored)),
        }
    }

    fn load(&self, machine_code: &[u8]) -> Result<Executable, BuildError> {
        let code = oxalis_x64::Code::from_bytes(machine_code).expect("this compiler wrote these bytes");
        let executable = Executable::load(&code).map_err(BuildError::resources)?;
        if self.debug.perf_map
            && let Err(error) = executable.name_for_perf(&self.info.name)
        {
            tracing::warn!(%error, "cannot write the perf map");
        }
        Ok(executable)
    }
}

/// The number of instructions, unless the function can loop or run code that is not its own.
fn straight_line_cost(function: &Function) -> Option<u64> {
    let cfg = Cfg::of(function);
    let block_cost = |&block: &oxalis_ir::Block| {
        let data = &function[block];
        let goes_back =
            data.terminator.edges().iter().any(|edge| cfg.position(edge.to) <= cfg.position(block));
        let unbounded = |&inst: &oxalis_ir::Value| {
            matches!(
                function[inst].op,
                Op::Call(_) | Op::Host { .. } | Op::Copy { bytes: 1024.., .. } | Op::Zero(_, 1024..)
            )
        };
        (!goes_back && !data.insts.iter().any(unbounded)).then_some(data.insts.len() as u64 + 1)
    };
    cfg.order.iter().map(block_cost).sum()
}
