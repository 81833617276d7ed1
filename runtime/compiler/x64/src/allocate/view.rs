//! Describes a function to regalloc2, and rewrites its instructions with the answer.

use regalloc2::{
    Allocation, Block, Edit, InstOrEdit, InstRange, MachineEnv, Operand, PReg, PRegSet, RegClass,
    RegallocOptions,
};

use super::Assignment;
use crate::machine::table::REG;
use crate::machine::{
    Base, CALLEE_SAVED, Callee, Form, Function, Inst, Mem, NO_REG, Op, RAX, RDX, RSP, Reg, Rm, Transfer,
    VECTOR,
};

const SLOT_BYTES: usize = 8;

fn integer(number: u8) -> PReg {
    PReg::new(number.into(), RegClass::Int)
}

fn caller_saved_integers() -> PRegSet {
    (0..16).filter(|number| *number != RSP && !CALLEE_SAVED.contains(number)).map(integer).collect()
}

fn vectors() -> PRegSet {
    (0..16).map(|number| PReg::new(number, VECTOR)).collect()
}

fn environment() -> MachineEnv {
    let none = PRegSet::empty();
    MachineEnv {
        preferred_regs_by_class: [caller_saved_integers(), vectors(), none],
        non_preferred_regs_by_class: [CALLEE_SAVED.map(integer).into_iter().collect(), none, none],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

/// Appends the operands of `inst`: its uses in the order of [`Inst::uses`], then `dst`, then any temporary.
fn push_operands(inst: &Inst, operands: &mut Vec<Operand>) {
    let first = operands.len();
    inst.uses(|reg| operands.push(Operand::reg_use(reg)));
    if let Some(b) = inst.b.reg().filter(|_| !inst.has(REG)) {
        // A spilled value is read straight from its slot.
        operands[first + usize::from(inst.a != NO_REG)] = Operand::any_use(b);
    }
    match inst.op {
        Op::Div | Op::Idiv | Op::MulHigh | Op::ImulHigh => {
            // rdx is written before the second operand is read.
            for operand in &mut operands[first + 1..] {
                *operand = Operand::reg_use_at_end(operand.vreg());
            }
            operands[first] = Operand::reg_fixed_use(inst.a, integer(RAX));
            operands.push(Operand::reg_fixed_def(inst.dst, integer(inst.imm as u8)));
        }
        Op::Cmpxchg => {
            operands.pop();
            operands.push(Operand::reg_fixed_use(inst.c, integer(RAX)));
            operands.push(Operand::reg_fixed_def(inst.dst, integer(RAX)));
        }
        _ if inst.dst == NO_REG => {}
        _ => match inst.op.row().form {
            Form::Tied | Form::TiedX | Form::Fma => operands.push(Operand::reg_reuse_def(inst.dst, 0)),
            Form::Gather => operands.extend([Operand::reg_temp(inst.dst), Operand::reg_temp(inst.c)]),
            _ => operands.push(Operand::reg_def(inst.dst)),
        },
    }
}

/// The function as regalloc2 sees it, with instructions numbered across blocks.
struct View<'a> {
    function: &'a Function,
    insts: Vec<&'a Inst>,
    block_starts: Vec<usize>,
    successors: Vec<smallvec::SmallVec<[Block; 2]>>,
    predecessors: Vec<smallvec::SmallVec<[Block; 2]>>,
    operands: Vec<Operand>,
    operand_starts: Vec<usize>,
    call_clobbers: PRegSet,
}

impl<'a> View<'a> {
    fn new(function: &'a Function) -> Self {
        let mut view = View {
            function,
            insts: function.blocks.iter().flat_map(|block| &block.insts).collect(),
            block_starts: vec![0],
            successors: Vec::new(),
            predecessors: vec![Default::default(); function.blocks.len()],
            operands: Vec::new(),
            operand_starts: vec![0],
            call_clobbers: caller_saved_integers() | vectors(),
        };
        for (index, block) in function.blocks.iter().enumerate() {
            view.block_starts.push(view.block_starts[index] + block.insts.len());
            view.successors.push(block.successors.iter().map(|&to| Block::new(to)).collect());
            block.successors.iter().for_each(|&to| view.predecessors[to].push(Block::new(index)));
        }
        for inst in &view.insts {
            if inst.has_transfer() {
                view.operands.extend(function.transfers[inst.imm as usize].operands());
            } else {
                push_operands(inst, &mut view.operands);
            }
            view.operand_starts.push(view.operands.len());
        }
        view
    }
}

impl regalloc2::Function for View<'_> {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.function.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let start = |block: usize| regalloc2::Inst::new(self.block_starts[block]);
        InstRange::new(start(block.index()), start(block.index() + 1))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.successors[block.index()]
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    fn block_params(&self, block: Block) -> &[Reg] {
        &self.function.blocks[block.index()].params
    }

    fn is_ret(&self, inst: regalloc2::Inst) -> bool {
        self.insts[inst.index()].op == Op::Return
    }

    fn is_branch(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()].op, Op::Jump | Op::Branch)
    }

    fn branch_blockparams(&self, block: Block, _: regalloc2::Inst, _: usize) -> &[Reg] {
        &self.function.blocks[block.index()].args
    }

    fn inst_operands(&self, inst: regalloc2::Inst) -> &[Operand] {
        &self.operands[self.operand_starts[inst.index()]..self.operand_starts[inst.index() + 1]]
    }

    fn inst_clobbers(&self, inst: regalloc2::Inst) -> PRegSet {
        let inst = self.insts[inst.index()];
        match inst.op {
            Op::Call => {
                let Transfer { defs, callee, .. } = &self.function.transfers[inst.imm as usize];
                if let Some(Callee::RareHost(_)) = callee {
                    return PRegSet::empty();
                }
                let mut clobbers = self.call_clobbers;
                defs.iter().for_each(|&(reg, at)| clobbers.remove(PReg::new(at.into(), reg.class())));
                clobbers
            }
            Op::Div | Op::Idiv | Op::MulHigh | Op::ImulHigh => {
                PRegSet::empty().with(integer(RAX + RDX - inst.imm as u8))
            }
            _ => PRegSet::empty(),
        }
    }

    fn num_vregs(&self) -> usize {
        self.function.reg_count()
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == VECTOR { 32 / SLOT_BYTES } else { 1 }
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.function.blocks[block.index()].cold
    }
}

pub fn allocate(function: &Function) -> Assignment {
    let view = View::new(function);
    let options = RegallocOptions { validate_ssa: cfg!(debug_assertions), ..Default::default() };
    let output = regalloc2::run(&view, &environment(), &options).expect("selection yields valid SSA");
    let spill_base = function.frame_size.next_multiple_of(32);
    let place = |allocation: Allocation| match allocation.as_reg() {
        Some(reg) => Rm::Reg(Reg::new(reg.hw_enc(), reg.class())),
        None => Rm::Mem(Mem::new(Base::Frame, 0).plus(spill_base + allocation.index() * SLOT_BYTES)),
    };
    let rewrite = |item| match item {
        InstOrEdit::Edit(&Edit::Move { from, to }) => Inst::copy(place(to), place(from)),
        InstOrEdit::Inst(at) => {
            assign(*view.insts[at.index()], output.inst_allocs(at).iter().map(|&at| place(at)))
        }
    };
    let blocks: Vec<Vec<Inst>> = (0..function.blocks.len())
        .map(|block| {
            output
                .block_insts_and_edits(&view, Block::new(block))
                .map(rewrite)
                .filter(|inst| !is_idle(inst))
                .collect()
        })
        .collect();
    Assignment { blocks, spills: spill_base..spill_base + output.num_spillslots * SLOT_BYTES }
}

fn is_idle(inst: &Inst) -> bool {
    inst.b.reg() == Some(inst.dst) && *inst == Inst::copy(inst.b, inst.b)
}

fn assign(mut inst: Inst, mut places: impl Iterator<Item = Rm>) -> Inst {
    if inst.has_transfer() {
        return inst;
    }
    let mut spilled = None;
    let mut next = |reg: &mut Reg| match places.next() {
        Some(Rm::Reg(physical)) => *reg = physical,
        slot => spilled = slot,
    };
    inst.uses_mut(&mut next);
    if inst.dst != NO_REG {
        next(&mut inst.dst);
    }
    if inst.op.row().form == Form::Gather {
        next(&mut inst.c);
    }
    Inst { b: spilled.unwrap_or(inst.b), ..inst }
}
