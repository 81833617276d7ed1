//! Makes a random program from a seed.
//!
//! Programs are free of races by construction. A work-item writes only its own cells, apart from atomics that
//! commute, and reads the local cells of others only between two barriers, where nobody writes them.

mod expressions;
mod memory;
mod statements;

use std::rc::Rc;

use fastrand::Rng;
use memory::Memory;
use oxalis_driver::NdRange;
use statements::Context;

use crate::number::{Scalar, Type};
use crate::program::{Cell, Function, Place, Program, Stmt, Variable};

/// How a cell may be used.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Read and written freely.
    Plain,
    /// Only read, and equal across the group at equal indices.
    Constant,
    /// Written only by the whole group, with one value.
    Uniform,
    /// Written only by its loop.
    Counter,
    /// The work-item's cell in local memory.
    OwnTile,
    /// The same cells for the whole group.
    SharedTile,
}

/// A function that has been generated.
struct Callee {
    function: Function,
    has_barriers: bool,
}

struct Generator {
    rng: Rng,
    range: NdRange,
    /// The few types that this program mostly uses, so that its values meet.
    palette: Vec<Type>,
    memory: Memory,
    callees: Vec<Callee>,
    /// What the current function can name.
    cells: Vec<(Rc<Cell>, Role)>,
    records: Vec<Rc<Cell>>,
    variables: Vec<Variable>,
    /// Small, non-negative `int` variables in scope, and whether each is uniform.
    indices: Vec<(Place, bool)>,
    /// Numbers names and labels.
    serial: usize,
    /// How many more statements the current function may get.
    budget: usize,
}

pub fn generate(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let range = launch_range(&mut rng);
    let mut generator = Generator {
        rng,
        range,
        palette: vec![Scalar::Int.into(), Scalar::UInt.into()],
        memory: Memory::default(),
        callees: Vec::new(),
        cells: Vec::new(),
        records: Vec::new(),
        variables: Vec::new(),
        indices: Vec::new(),
        serial: 0,
        budget: 0,
    };
    generator.choose_palette();
    generator.memory.overlap = generator.chance(25).then(|| generator.pick(&[0, 128]));
    generator.memory.has_generic_space = generator.chance(25);
    generator.lay_out_memory();
    let cooperates = range.local.is_some() && generator.chance(60);
    for _ in 0..generator.rng.usize(..4) {
        let has_barriers = cooperates && generator.chance(40);
        let function = generator.function(false, has_barriers);
        generator.callees.push(Callee { function, has_barriers });
    }
    let kernel = generator.function(true, cooperates);
    let declares_local = generator.chance(50);
    let Generator { memory, callees, .. } = generator;
    Program {
        preamble: memory.preamble,
        functions: callees.into_iter().map(|callee| callee.function).chain([kernel]).collect(),
        range,
        input: memory.input,
        output: memory.output,
        outputs: memory.outputs,
        private_bytes: memory.private_bytes,
        local_bytes: memory.local_bytes,
        declares_local,
        overlap: memory.overlap,
        has_generic_space: memory.has_generic_space,
    }
}

fn launch_range(rng: &mut Rng) -> NdRange {
    const LOCAL_SIZES: [[usize; 3]; 20] = [
        [1, 1, 1],
        [3, 1, 1],
        [7, 1, 1],
        [8, 1, 1],
        [9, 1, 1],
        [13, 1, 1],
        [16, 1, 1],
        [24, 1, 1],
        [32, 1, 1],
        [37, 1, 1],
        [64, 1, 1],
        [1, 11, 1],
        [2, 8, 1],
        [4, 4, 1],
        [5, 3, 1],
        [8, 3, 1],
        [16, 2, 1],
        [11, 2, 1],
        [2, 2, 4],
        [3, 2, 3],
    ];
    let local = LOCAL_SIZES[rng.usize(..LOCAL_SIZES.len())];
    let dimensions = local.iter().rposition(|&size| size > 1).unwrap_or(0) + 1;
    let mut global = local;
    global[rng.usize(..dimensions)] *= rng.usize(1..4);
    let shifted = rng.u8(..4) == 0;
    let offset = [0, 1, 2].map(|axis| if shifted && axis < dimensions { rng.usize(..20) } else { 0 });
    NdRange { dimensions: dimensions as u32, offset, global, local: (rng.u8(..6) != 0).then_some(local) }
}

impl Generator {
    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn next_serial(&mut self) -> usize {
        self.serial += 1;
        self.serial
    }

    fn choose_palette(&mut self) {
        let vectors = self.chance(50);
        for _ in 0..self.rng.usize(1..5) {
            let elem = if self.chance(25) { Scalar::Float } else { self.pick(&Scalar::ALL) };
            self.palette.push(elem.into());
            if vectors && self.chance(60) {
                let lanes = self.pick(&[2, 2, 3, 4, 4, 4, 8, 16]);
                self.palette.push(Type { elem, lanes });
            }
        }
    }

    fn any_type(&mut self) -> Type {
        self.palette[self.rng.usize(..self.palette.len())]
    }

    fn function(&mut self, is_kernel: bool, has_barriers: bool) -> Function {
        let params = self.declare_variables(is_kernel);
        let result = (!is_kernel).then(|| self.any_type()).map(|ty| self.variable(ty, Role::Plain));
        self.budget = if is_kernel { self.rng.usize(4..50) } else { self.rng.usize(2..12) };
        let mut body: Vec<Stmt> =
            if is_kernel && has_barriers { self.fill_local_memory() } else { Vec::new() };
        let label = self.next_serial();
        let context = Context::new(has_barriers, label, !is_kernel || self.chance(30));
        let mut main = Vec::new();
        while self.budget > 0 {
            main.push(self.statement(&context));
        }
        body.push(Stmt::Labelled(label, main));
        body.extend(self.record_results(is_kernel, has_barriers));
        let annotated = self.chance(25);
        let attributes = match self.range.local {
            Some([x, y, z]) if is_kernel && annotated => {
                format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))\n")
            }
            _ if !is_kernel && annotated => "__attribute__((noinline))\n".into(),
            _ => String::new(),
        };
        Function { attributes, params, variables: std::mem::take(&mut self.variables), body, result }
    }
}
