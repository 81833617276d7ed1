//! The order of the passes.

use oxalis_ir::{FuncId, Function, Global, GlobalId, IdVec, Module, Type, verify, verify_function};

use crate::alias::Aliases;
use crate::inline::{self, Inliner};
use crate::loops::{carry, hoist, induction, reciprocal, rotate, unroll};
use crate::promote::{self, Progress};
use crate::simplify::Context;
use crate::{Launch, compact, flow, forward, if_convert, params, remove_dead_code, simplify, spaces, stores};

/// The most times that a group of passes is repeated because it made progress.
const MAX_ROUNDS: usize = 6;

/// How to optimise.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Run the verifier after each pass, and panic with the pass's name if it fails.
    pub verify: bool,
    /// Read shared variables only where the program does, since every read will be watched.
    pub exact_reads: bool,
}

/// Optimises a work-item-level kernel for any launch.
pub fn optimize(module: &mut Module, kernel: FuncId, options: &Options) {
    optimize_for(module, kernel, Launch::default(), options);
}

/// Optimises a work-item-level kernel and the functions that it reaches.
///
/// Afterwards only the kernel has barriers and work-item queries, and every function is [compact]. Functions that
/// are no longer called become declarations.
pub fn optimize_for(module: &mut Module, kernel: FuncId, mut launch: Launch, options: &Options) {
    if let Some(size) =
        module.functions[kernel].kernel.as_ref().and_then(|signature| signature.required_local_size)
    {
        launch.local_size = size.map(|size| size.try_into().unwrap_or(0));
    }
    let mut inliner = Inliner::new(module);
    for id in inline::bottom_up(module, kernel) {
        let mut function = std::mem::replace(&mut module.functions[id], Function::new("", &[], Type::VOID));
        if id != kernel {
            function.kernel = None;
        }
        let mut passes = Passes::new(&mut function, early(&module.globals, launch), options);
        passes.run("inline", |function, _| inliner.run(function, &module.functions));
        if id == kernel || !inline::is_trivial(passes.function) {
            passes.clean();
            passes.narrow();
        }
        passes.unroll();
        inliner.finish(id, &function);
        module.functions[id] = function;
    }
    inline::isolate_kernel(module, kernel);
    for id in inline::bottom_up(module, kernel) {
        Passes::new(&mut module.functions[id], early(&module.globals, launch), options).finish();
    }
    if options.verify {
        verify(module).unwrap_or_else(|error| panic!("{error}\nafter optimisation"));
    }
}

/// Optimises lowered code, and leaves it [compact]. Branches stay, since the vectoriser chose them.
pub fn tidy(function: &mut Function, options: &Options) {
    let globals = IdVec::new();
    let mut passes = Passes::new(function, lowered(&globals), options);
    passes.clean();
    passes.run("hoist", hoist::run);
    let divided = passes.run("reciprocal", |function, _| reciprocal::run(function));
    if passes.run("induction", |function, _| induction::run(function)) || divided {
        passes.fold();
        passes.run("hoist", hoist::run);
    }
    passes.run("flow", |function, _| flow::run(function));
    passes.run("compact", |function, _| compact(function));
}

/// Promotes slots, folds, and removes what is dead. Values, blocks and slots keep their numbers.
pub fn clean(function: &mut Function, options: &Options) {
    Passes::new(function, lowered(&IdVec::new()), options).clean();
}

/// Turns the slots that are only accessed at constant offsets into SSA values, and sets their size to zero. Such a
/// slot may hold `bool` lanes, if every access has the same type.
pub fn promote_slots(function: &mut Function) {
    promote::run(function);
    params::run(function);
    remove_dead_code(function);
}

fn early(globals: &IdVec<GlobalId, Global>, launch: Launch) -> Context<'_> {
    Context { globals, launch, is_late: false }
}

fn lowered(globals: &IdVec<GlobalId, Global>) -> Context<'_> {
    Context { globals, launch: Launch::default(), is_late: true }
}

struct Passes<'a> {
    function: &'a mut Function,
    context: Context<'a>,
    aliases: Aliases<'a>,
    options: Options,
}

impl<'a> Passes<'a> {
    fn new(function: &'a mut Function, context: Context<'a>, options: &Options) -> Self {
        Self {
            aliases: Aliases::of(function, context.globals, options.exact_reads),
            function,
            context,
            options: *options,
        }
    }

    fn run<T>(&mut self, name: &str, pass: impl FnOnce(&mut Function, &Aliases<'_>) -> T) -> T {
        let outcome = pass(self.function, &self.aliases);
        if self.options.verify {
            verify_function(self.function)
                .unwrap_or_else(|error| panic!("{error}\nafter the pass \"{name}\""));
        }
        outcome
    }

    fn fold(&mut self) {
        let context = self.context;
        for _ in 0..MAX_ROUNDS {
            self.run("simplify", |function, _| simplify::run(function, context));
            self.run("dead code", |function, _| remove_dead_code(function));
            let exposed_more = self.run("params", |function, _| params::run(function));
            self.run("flow", |function, _| flow::run(function));
            if !exposed_more {
                break;
            }
        }
    }

    fn clean(&mut self) {
        for round in 0..MAX_ROUNDS {
            let progress = self.run("promote", |function, _| promote::run(function));
            if progress == Progress::Stuck && round > 0 {
                break;
            }
            self.fold();
            if progress == Progress::Complete {
                break;
            }
        }
    }

    fn narrow(&mut self) {
        let globals = self.context.globals;
        if self.run("spaces", |function, _| spaces::run(function, globals)) {
            self.clean();
        }
    }

    fn unroll(&mut self) {
        let mut budget = unroll::BUDGET;
        for _ in 0..MAX_ROUNDS {
            if !self.run("unroll", |function, _| unroll::run(function, &mut budget)) {
                break;
            }
            self.clean();
        }
    }

    /// What is done once, to the functions that are left after inlining.
    fn finish(&mut self) {
        if self.run("forward", forward::run) {
            self.clean();
        }
        self.narrow();
        let converted = self.run("if-convert", if_convert::run);
        if converted {
            self.run("flow", |function, _| flow::run(function));
        }
        if self.run("rotate", |function, _| rotate::run(function)) {
            self.run("params", |function, _| params::run(function));
            self.fold();
        } else if converted {
            self.fold();
        }
        self.run("hoist", hoist::run);
        self.run("carry", carry::run);
        self.run("forward", forward::run);
        self.run("stores", stores::run);
        self.context.is_late = true;
        self.fold();
        self.run("compact", |function, _| compact(function));
    }
}
