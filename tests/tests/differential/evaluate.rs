//! Runs a program in Rust, and notices undefined behaviour.
//!
//! The work-items of a group go through each statement together. Programs have no races, so this order is as good
//! as any, and a barrier only has to check that all are present.

use crate::number::{Scalar, Type, Undefined};
use crate::program::{Cell, Expr, Function, Init, Jump, Kind, Loop, LoopForm, Place, Program, Region, Stmt};

/// How many statements all work-items together may run.
const FUEL: usize = 150_000;

type Outcome<T = ()> = Result<T, Undefined>;
type Lanes = Vec<u64>;

struct Item {
    local_id: [usize; 3],
    private: Vec<u8>,
    /// Where the passed record is in private memory.
    passed: usize,
    /// The jump that it is in the middle of.
    jump: Option<Jump>,
}

struct Group<'p> {
    program: &'p Program,
    group_id: [usize; 3],
    local_size: [usize; 3],
    items: Vec<Item>,
    input: Vec<u8>,
    output: Vec<u8>,
    local: Vec<u8>,
    /// Which bytes of local memory have been written.
    defined: Vec<bool>,
    fuel: usize,
}

fn grid(size: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..size.iter().product())
        .map(move |n: usize| [n % size[0], n / size[0] % size[1], n / size[0] / size[1]])
}

/// The output buffer after the launch.
pub fn evaluate(program: &Program) -> Outcome<Vec<u8>> {
    let local_size = program.range.local.unwrap_or(program.range.global);
    let mut group = Group {
        program,
        group_id: [0; 3],
        local_size,
        items: Vec::new(),
        input: program.input.clone(),
        output: program.output.clone(),
        local: vec![0; program.local_bytes],
        defined: Vec::new(),
        fuel: FUEL,
    };
    for group_id in grid([0, 1, 2].map(|axis| program.range.global[axis] / local_size[axis])) {
        let item =
            |local_id| Item { local_id, private: vec![0; program.private_bytes], passed: 0, jump: None };
        (group.group_id, group.items) = (group_id, grid(local_size).map(item).collect());
        group.defined = vec![false; program.local_bytes];
        group.run(program.kernel(), &Vec::from_iter(0..group.items.len()))?;
    }
    Ok(group.output)
}

impl Group<'_> {
    fn query(&self, item: usize, name: &str, axis: usize) -> usize {
        let (range, local_id) = (&self.program.range, self.items[item].local_id[axis]);
        match name {
            "global_id" => range.offset[axis] + self.group_id[axis] * self.local_size[axis] + local_id,
            "local_id" => local_id,
            "group_id" => self.group_id[axis],
            "global_size" => range.global[axis],
            "local_size" => self.local_size[axis],
            "num_groups" => range.global[axis] / self.local_size[axis],
            _ => range.offset[axis],
        }
    }

    fn address(&mut self, item: usize, cell: &Cell, index: Option<&Expr>) -> Outcome<usize> {
        let index = index.map_or(Ok(0), |index| Ok(index.ty.elem.integer(self.value(item, index)?[0])))?;
        let index = usize::try_from(index)
            .ok()
            .filter(|&index| index < cell.count)
            .ok_or(Undefined("out of bounds"))?;
        let range = &self.program.range;
        let position = |axis| self.query(item, "global_id", axis) - range.offset[axis];
        let start = match cell.region {
            Region::Passed => self.items[item].passed,
            Region::Local => item * cell.item_stride,
            _ => {
                ((position(2) * range.global[1] + position(1)) * range.global[0] + position(0))
                    * cell.item_stride
            }
        };
        Ok(start + cell.offset + index * cell.stride)
    }

    fn bytes(&mut self, item: usize, region: Region) -> &mut [u8] {
        match region {
            Region::Private | Region::Passed => &mut self.items[item].private,
            Region::Input => &mut self.input,
            Region::Output => &mut self.output,
            Region::Local => &mut self.local,
        }
    }

    fn load(&mut self, item: usize, cell: &Cell, index: Option<&Expr>) -> Outcome<Lanes> {
        let (at, size) = (self.address(item, cell, index)?, cell.ty.elem.size());
        if cell.region == Region::Local && !self.defined[at] {
            return Err(Undefined("uninitialised local memory"));
        }
        let lanes = self.bytes(item, cell.region)[at..].chunks(size).take(cell.ty.lanes);
        Ok(lanes.map(|lane| lane.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))).collect())
    }

    fn write(&mut self, item: usize, region: Region, at: usize, ty: Type, lanes: &[u64]) {
        let size = ty.elem.size();
        for (lane, bits) in self.bytes(item, region)[at..].chunks_mut(size).zip(lanes) {
            lane.copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        if region == Region::Local {
            self.defined[at..at + ty.size()].fill(true);
        }
    }

    fn store(&mut self, item: usize, place: &Place, lanes: &[u64]) -> Outcome {
        let at = self.address(item, &place.cell, place.index.as_deref())?;
        self.write(item, place.cell.region, at, place.cell.ty, lanes);
        Ok(())
    }

    fn holds(&mut self, item: usize, condition: &Expr) -> Outcome<bool> {
        Ok(self.value(item, condition)?[0] != 0)
    }

    fn values(&mut self, item: usize, exprs: &[Expr]) -> Outcome<Vec<Lanes>> {
        exprs.iter().map(|expr| self.value(item, expr)).collect()
    }

    fn value(&mut self, item: usize, expr: &Expr) -> Outcome<Lanes> {
        let Expr { ty, kind, args } = expr;
        match *kind {
            Kind::Literal(bits) => Ok(vec![bits; ty.lanes]),
            Kind::Read(ref cell) => self.load(item, cell, args.first()),
            Kind::Query(name, axis) => Ok(vec![self.query(item, name, axis) as u64]),
            Kind::Logic(op) => {
                let first = self.holds(item, &args[0])?;
                Ok(vec![u64::from(if first == (op == "||") { first } else { self.holds(item, &args[1])? })])
            }
            Kind::Choose if ty.lanes == 1 => {
                let side = if self.holds(item, &args[0])? { 1 } else { 2 };
                self.value(item, &args[side])
            }
            _ => {
                let operands = self.values(item, args)?;
                (0..ty.lanes).map(|lane| strict_lane(expr, &operands, lane)).collect()
            }
        }
    }

    fn run(&mut self, function: &Function, active: &[usize]) -> Outcome {
        for &item in active {
            for variable in &function.variables {
                match &variable.init {
                    Init::Value(value) => {
                        let lanes = self.value(item, value)?;
                        self.write(item, Region::Private, variable.offset, value.ty, &lanes);
                    }
                    Init::Aggregate(_, bytes) => {
                        self.items[item].private[variable.offset..][..bytes.len()].copy_from_slice(bytes);
                    }
                }
            }
        }
        self.block(&function.body, active)?;
        self.land(active, Jump::Return);
        Ok(())
    }

    /// Ends a jump for the work-items that are making it.
    fn land(&mut self, items: &[usize], jump: Jump) {
        items.iter().for_each(|&item| _ = self.items[item].jump.take_if(|taken| *taken == jump));
    }

    fn running(&self, items: &[usize]) -> Vec<usize> {
        items.iter().copied().filter(|&item| self.items[item].jump.is_none()).collect()
    }

    /// Of the running work-items, those for which the condition holds and the others.
    fn split(&mut self, items: &[usize], condition: &Expr) -> Outcome<[Vec<usize>; 2]> {
        let mut sides = [Vec::new(), Vec::new()];
        for item in self.running(items) {
            sides[usize::from(!self.holds(item, condition)?)].push(item);
        }
        Ok(sides)
    }

    fn block(&mut self, stmts: &[Stmt], items: &[usize]) -> Outcome {
        for stmt in stmts {
            let active = self.running(items);
            if !active.is_empty() {
                self.statement(stmt, &active)?;
            }
        }
        Ok(())
    }

    fn assign(&mut self, items: &[usize], place: &Place, value: &Expr) -> Outcome {
        self.fuel = self.fuel.checked_sub(items.len()).ok_or(Undefined("out of fuel"))?;
        self.running(items).into_iter().try_for_each(|item| {
            let lanes = self.value(item, value)?;
            self.store(item, place, &lanes)
        })
    }

    fn statement(&mut self, stmt: &Stmt, active: &[usize]) -> Outcome {
        match stmt {
            Stmt::Assign(place, value) => self.assign(active, place, value)?,
            Stmt::If(condition, then, otherwise) => {
                let sides = self.split(active, condition)?;
                self.block(then, &sides[0])?;
                self.block(otherwise, &sides[1])?;
            }
            Stmt::Loop(repeated) => self.repeat(repeated, active)?,
            Stmt::Switch(value, cases) => self.switch(value, cases, active)?,
            Stmt::Labelled(label, body) => {
                self.block(body, active)?;
                self.land(active, Jump::Goto(*label));
            }
            Stmt::Jump(jump) => active.iter().for_each(|&item| self.items[item].jump = Some(*jump)),
            Stmt::Phase(_) if active.len() != self.items.len() => {
                return Err(Undefined("a divergent barrier"));
            }
            Stmt::Phase(body) => self.block(body, active)?,
            Stmt::Call { function, record, args, result } => {
                self.call(&self.program.functions[*function], record, args, result, active)?;
            }
            Stmt::Atomic { op, target, args, old } => {
                active.iter().try_for_each(|&item| self.atomic(item, op, target, args, old.as_ref()))?;
            }
        }
        Ok(())
    }

    fn repeat(&mut self, repeated: &Loop, active: &[usize]) -> Outcome {
        let Loop { form, counter, start, condition, next, body, .. } = repeated;
        self.assign(active, counter, start)?;
        let mut inside = match form {
            LoopForm::For | LoopForm::While => self.split(active, condition)?[0].clone(),
            _ => active.to_vec(),
        };
        if let LoopForm::Irreducible { skip, leading, .. } = form {
            let [_, entering] = self.split(active, skip)?;
            self.block(leading, &entering)?;
        }
        while !inside.is_empty() {
            if !matches!(form, LoopForm::For) {
                self.assign(&inside, counter, next)?;
            }
            self.block(body, &inside)?;
            self.land(&inside, Jump::Continue);
            if let LoopForm::For = form {
                self.assign(&inside, counter, next)?;
            }
            [inside, _] = self.split(&inside, condition)?;
            if let LoopForm::Irreducible { leading, .. } = form {
                self.block(leading, &inside)?;
            }
        }
        self.land(active, Jump::Break);
        Ok(())
    }

    fn switch(&mut self, value: &Expr, cases: &[(Option<i128>, Vec<Stmt>)], active: &[usize]) -> Outcome {
        let mut starts = Vec::new();
        for &item in active {
            let chosen = value.ty.elem.integer(self.value(item, value)?[0]);
            let position = |wanted| cases.iter().position(|(case, _)| *case == wanted);
            starts.extend(position(Some(chosen)).or(position(None)).map(|start| (item, start)));
        }
        for (index, (_, body)) in cases.iter().enumerate() {
            let entered = starts.iter().filter(|&&(_, start)| start <= index).map(|&(item, _)| item);
            self.block(body, &entered.collect::<Vec<_>>())?;
        }
        self.land(active, Jump::Break);
        Ok(())
    }

    fn call(
        &mut self,
        callee: &Function,
        record: &Place,
        args: &[Expr],
        result: &Place,
        active: &[usize],
    ) -> Outcome {
        let mut outer = Vec::new();
        for &item in active {
            for (param, lanes) in callee.params.iter().zip(self.values(item, args)?) {
                self.write(item, Region::Private, param.offset, param.ty, &lanes);
            }
            let passed = self.address(item, &record.cell, record.index.as_deref())?;
            outer.push(std::mem::replace(&mut self.items[item].passed, passed));
        }
        self.run(callee, active)?;
        active.iter().zip(outer).for_each(|(&item, passed)| self.items[item].passed = passed);
        let returned =
            Place { cell: callee.result.clone().expect("only the kernel has no result"), index: None };
        self.assign(active, result, &Expr::read(returned))
    }

    fn atomic(
        &mut self,
        item: usize,
        op: &str,
        target: &Place,
        args: &[Expr],
        old: Option<&Place>,
    ) -> Outcome {
        let args = self.values(item, args)?.concat();
        let before = self.load(item, &target.cell, target.index.as_deref())?[0];
        let operands = [before, args[0]];
        let after = match op {
            "xchg" => args[0],
            "cmpxchg" if before == args[0] => args[1],
            "cmpxchg" => before,
            "add" => Scalar::UInt.apply("+", &operands)?,
            "xor" => before ^ args[0],
            "or" => before | args[0],
            _ => target.cell.ty.elem.apply(op, &operands)?,
        };
        self.store(item, target, &[after])?;
        old.map_or(Ok(()), |old| self.store(item, old, &[before]))
    }
}

/// One lane of an expression that evaluates all its operands.
fn strict_lane(expr: &Expr, operands: &[Lanes], lane: usize) -> Outcome<u64> {
    let (from, to) = (expr.args[0].ty.elem, expr.ty.elem);
    let arg = |index: usize| operands[index][lane];
    Ok(match expr.kind {
        Kind::Apply(op) => from.apply(op, &(0..operands.len()).map(arg).collect::<Vec<_>>())?,
        Kind::Compare(op) if !from.compare(op, arg(0), arg(1)) => 0,
        Kind::Compare(_) => to.wrap(if expr.ty.lanes == 1 { 1 } else { -1 }),
        Kind::Choose => arg(if from.integer(arg(0)) < 0 { 1 } else { 2 }),
        Kind::Convert { saturate } => to.convert(from, arg(0), saturate),
        Kind::Build => operands[lane][0],
        Kind::Swizzle(ref picks) => operands[0][picks[lane]],
        _ => to.convert(from, arg(0), false),
    })
}
