//! Adds the checks to a kernel's IR.
//!
//! Each function gains the context as a parameter. Each callee also gains its caller's stamp, and a record for each
//! of its pointers.

mod atomics;
mod bounds;
mod lanes;
mod provenance;
mod tracking;

use std::mem::{offset_of, take};

use oxalis_ir::cfg::Cfg;
use oxalis_ir::{
    ArgKind, Block, Builder, FuncId, Function, Inst, KernelArg, Linkage, Loc, Mem, Module, Op, Space,
    SubGroupOp, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

use self::atomics::Roles;
use crate::Checks;
use crate::plan::{Action, Context, Object, Plan, Site};

const TABLE: Mem = Mem::new(Space::Constant, 8);
const PRIVATE: Mem = Mem::new(Space::Private, 8);
const GENERIC: Mem = Mem::new(Space::Generic, 8);

/// Instruments an optimised module, in which only the kernel has barriers. Optimise it again afterwards.
///
/// With `interior`, a pointer argument may be anywhere in its object rather than at the start.
pub fn instrument(module: &mut Module, kernel: FuncId, checks: Checks, interior: bool) -> Plan {
    let objects = objects(module, kernel);
    let first_variable = objects.len() - module.globals.len();
    let name = &module.functions[kernel].name;
    let block = oxalis_host::enqueue::parse_block_kernel(name);
    let insts = || module.functions.values().flat_map(|function| function.insts());
    let mut plan = Plan {
        checks,
        kernel: block.map_or(name.as_str(), |(_, label)| label).into(),
        interior,
        inherits_pointers: block.is_some()
            || objects[first_variable..].iter().any(|variable| variable.space == Space::Global),
        has_sub_group_barriers: insts().any(|inst| inst.op == Op::SubGroup(SubGroupOp::Barrier)),
        objects,
        sites: Vec::new(),
    };
    let has_atomics = atomics::has_atomics(module);
    for id in module.functions.ids() {
        let function = &mut module.functions[id];
        if function.linkage != Linkage::Imported {
            let roles = if has_atomics { Roles::of(function) } else { Roles::default() };
            Instrumenter::new(function, id == kernel, &mut plan, &module.files, first_variable, roles).run();
        }
    }
    let context = KernelArg {
        name: "checks".into(),
        type_name: "void*".into(),
        kind: ArgKind::Constant,
        is_const: true,
        is_restrict: true,
        is_volatile: false,
    };
    module.functions[kernel].kernel.as_mut().expect("the entry is a kernel").args.push(context);
    plan
}

fn objects(module: &Module, kernel: FuncId) -> Vec<Object> {
    let object = |name: String, space, variable| Object { name, space, variable, written: false };
    let mut objects = vec![
        object("no object".into(), Space::Global, None),
        object("a private variable".into(), Space::Private, None),
    ];
    let args = module.functions[kernel].kernel.iter().flat_map(|signature| &signature.args);
    objects.extend(args.enumerate().map(|(index, arg)| {
        let space = match arg.kind {
            ArgKind::Global | ArgKind::Constant | ArgKind::Image(_) => Space::Global,
            ArgKind::Local => Space::Local,
            _ => Space::Private,
        };
        // SPIR-V need not name its arguments.
        let name = if arg.name.is_empty() { String::new() } else { format!(" '{}'", arg.name) };
        object(format!("argument {index}{name}"), space, None)
    }));
    objects.extend(module.globals.values().map(|global| {
        let space = global.space;
        object(format!("{space} variable '{}'", global.name), space, Some((global.offset, global.size)))
    }));
    objects
}

fn callback_index() -> u16 {
    let position = oxalis_host::FUNCTIONS.iter().position(|function| function.name == "callback");
    position.expect("the host has a callback") as u16
}

/// One side of an instruction that touches memory.
#[derive(Clone, Copy)]
struct Access {
    pointer: Value,
    mem: Mem,
    bytes: u32,
    action: Action,
    stored: Option<Value>,
}

fn accesses(function: &Function, inst: &Inst) -> Vec<Access> {
    let access =
        |n: usize, mem, bytes, action| Access { pointer: inst.args[n], mem, bytes, action, stored: None };
    match inst.op {
        Op::Load(mem) => vec![access(0, mem, inst.ty.bytes(), Action::Read)],
        Op::Store(mem) => {
            let stored = inst.args[1];
            vec![Access {
                stored: Some(stored),
                ..access(0, mem, function.ty(stored).bytes(), Action::Write)
            }]
        }
        Op::Copy { to, from, bytes } => {
            vec![access(1, from, bytes, Action::Read), access(0, to, bytes, Action::Write)]
        }
        Op::Zero(mem, bytes) => vec![access(0, mem, bytes, Action::Write)],
        Op::Atomic(_, mem) | Op::CompareExchange(mem) => {
            vec![access(0, mem, inst.ty.bytes(), Action::Update)]
        }
        _ => Vec::new(),
    }
    .into_iter()
    .filter(|access| access.bytes > 0)
    .collect()
}

struct Instrumenter<'a> {
    code: Builder<'a>,
    plan: &'a mut Plan,
    files: &'a [String],
    is_kernel: bool,
    first_variable: usize,
    context: Value,
    /// The slot that holds the work-item's stamp.
    stamp: Value,
    /// Each pointer that is not derived from another by addition, with the address of its object's record.
    records: FxHashMap<Value, Value>,
    /// The pointers that are the start of an argument or variable, with that object.
    starts: FxHashMap<Value, usize>,
    /// The stamp that a callee is given.
    given_stamp: Option<Value>,
    roles: Roles,
    /// From [`lanes::partly_used`].
    partly_used: FxHashMap<Value, u32>,
}

impl<'a> Instrumenter<'a> {
    fn new(
        function: &'a mut Function,
        is_kernel: bool,
        plan: &'a mut Plan,
        files: &'a [String],
        first_variable: usize,
        roles: Roles,
    ) -> Self {
        let (stamp, partly_used) = (function.add_slot(8, 8), lanes::partly_used(function));
        let context = function.add_inst(Op::Param, Type::PTR, &[], Loc::default());
        let given_stamp = (!is_kernel).then(|| function.add_inst(Op::Param, Type::I64, &[], Loc::default()));
        let code = Builder::new(function, Function::ENTRY);
        let (records, starts) = Default::default();
        Self {
            code,
            plan,
            files,
            is_kernel,
            first_variable,
            context,
            stamp,
            records,
            starts,
            given_stamp,
            roles,
            partly_used,
        }
    }

    fn run(mut self) {
        let mut order = Cfg::of(&self.code).order;
        let has_barriers = self.code.insts().any(|inst| inst.op == Op::Barrier);
        // The entry is emptied, so that what is needed everywhere can be appended to it at any time.
        order[0] = self.code.add_block();
        self.code[order[0]].insts = take(&mut self.code[Function::ENTRY].insts);
        self.code[order[0]].terminator = self.code[Function::ENTRY].terminator.clone();
        self.code.jump(order[0], &[]);

        self.add_record_params(&order);
        let extra = [self.context].into_iter().chain(self.given_stamp);
        self.code[Function::ENTRY].params.extend(extra);
        let stamp = self.given_stamp.unwrap_or_else(|| self.first_stamp());
        self.code.store(PRIVATE, self.stamp, stamp);

        for block in order {
            self.block(block, has_barriers);
        }
    }

    fn block(&mut self, block: Block, has_barriers: bool) {
        let mut terminator = self.code[block].terminator.clone();
        self.code.block = block;
        for value in take(&mut self.code[block].insts) {
            self.code.loc = self.code[value].loc;
            self.instruction(value);
        }
        for edge in terminator.edges_mut() {
            let records = self.records_for(&edge.args.clone());
            edge.args.extend(records);
        }
        if matches!(terminator, Terminator::Return(_)) && has_barriers {
            self.arrive(Action::Return);
        }
        self.code.terminate(terminator);
    }

    fn instruction(&mut self, value: Value) {
        let inst = self.code[value].clone();
        let accesses = accesses(&self.code, &inst);
        match inst.op {
            _ if !accesses.is_empty() => self.guard(value, &accesses),
            Op::Barrier => self.barrier(value),
            Op::Call(_) => {
                let mut extra = self.records_for(&inst.args);
                extra.extend([self.context, self.current_stamp()]);
                self.code[value].args.extend(extra);
                self.keep(value);
            }
            _ => self.keep(value),
        }
        self.trace_result(value);
    }

    fn keep(&mut self, value: Value) {
        let block = self.code.block;
        self.code[block].insts.push(value);
    }

    /// Runs an instruction only if all its accesses are valid.
    fn guard(&mut self, value: Value, accesses: &[Access]) {
        let (ty, was_cold) = (self.code.ty(value), self.code[self.code.block].cold);
        let join = self.code.add_block();
        self.code[join].cold = was_cold;
        let nothing: Vec<_> = (ty != Type::VOID).then(|| self.code.constant(ty, 0)).into_iter().collect();
        let mut checked = Vec::new();
        for access in accesses {
            let (site, target) = (self.site(access.action, access.mem, access.bytes), self.target(access));
            self.plan.sites[site].acquires = self.roles.acquiring.contains(&value);
            self.plan.sites[site].reads &= !self.roles.stores.contains(&value);
            let valid = self.is_valid(&target, access);
            let (go_on, stop) = (self.code.add_block(), self.code.add_block());
            (self.code[go_on].cold, self.code[stop].cold) = (was_cold, true);
            self.code.branch(valid, go_on, stop);

            self.code.block = stop;
            let args = [self.object(&target), self.offset(&target), self.size(&target, access.action)];
            self.report(offset_of!(Context, fault), site, &args);
            self.code.jump(join, &nothing);
            self.code.block = go_on;
            checked.push((site, target, access));
        }
        for (site, target, access) in checked {
            if self.plan.checks.tracks_accesses() && access.mem.space != Space::Private {
                let loaded = (matches!(self.code[value].op, Op::Load(_))
                    && !self.roles.acquiring.contains(&value))
                .then_some(ty);
                match self.partly_used.get(&value).copied().filter(|_| loaded.is_some()) {
                    Some(lanes) => self.track_lanes(access, ty, lanes),
                    None => self.track(site, &target, access, loaded),
                }
            }
        }
        if ty == Type::VOID {
            self.keep(value);
            self.code.jump(join, &[]);
        } else {
            // The instruction moves to a new value, and the old one becomes the parameter of the join.
            let parameter = Inst { op: Op::Param, ty, args: Default::default(), loc: self.code.loc };
            let inst = std::mem::replace(&mut self.code[value], parameter);
            let result = self.code.push(inst.op, ty, &inst.args);
            self.code[join].params.push(value);
            self.code.jump(join, &[result]);
        }
        self.code.block = join;
    }

    fn current_stamp(&mut self) -> Value {
        self.code.load(PRIVATE, Type::I64, self.stamp)
    }

    fn site(&mut self, action: Action, Mem { space, align, volatile }: Mem, bytes: u32) -> usize {
        let loc = if self.code.loc.line == 0 { self.code.function.loc } else { self.code.loc };
        let file = self.files.get(usize::from(loc.file)).map_or("", String::as_str);
        let place = format!("{file}:{}:{}", loc.line, loc.column);
        self.plan.sites.push(Site {
            place,
            action,
            space,
            bytes,
            align: align.into(),
            volatile,
            acquires: false,
            reads: action != Action::Write,
        });
        self.plan.sites.len() - 1
    }

    /// Calls a hook with a site, the stamp, and more.
    fn report(&mut self, hook: usize, site: usize, more: &[Value]) {
        let args = [self.code.constant(Type::I64, site as u64), self.current_stamp()];
        self.call(hook, false, &[&args, more].concat());
    }

    fn call(&mut self, hook: usize, pure: bool, args: &[Value]) -> Value {
        let hook = self.code.ptr_offset(self.context, hook as i64);
        let hook = self.code.bitcast(Type::I64, hook);
        self.code.push(Op::Host { index: callback_index(), pure }, Type::I64, &[&[hook], args].concat())
    }
}
