//! Where each value is used and live.
//!
//! A *position* numbers the start of each block and each instruction, in order. Liveness is exact for a value whose
//! life spans few blocks. Any other counts as live in all the blocks that it spans, which keeps the analysis linear.

use smallvec::SmallVec;

use crate::machine::{Form, Function, NO_REG, Op, Reg};

/// How many blocks after a definition have exact liveness.
const EXACT_BLOCKS: u32 = u64::BITS;

/// One of a value's uses, which are linked in order. Number 0 ends every list.
#[derive(Clone, Copy)]
pub struct Use {
    pub position: u32,
    pub next: u32,
    /// This use or the next one that is not in a cold block.
    pub hot: u32,
    block: u32,
    /// A jump passes the value on.
    pub is_passed: bool,
}

#[derive(Clone, Copy)]
pub struct Life {
    /// The position of the definition.
    pub start: u32,
    pub block: u32,
    /// The last block in which the value may be live.
    pub last_block: u32,
    pub first_use: u32,
    /// The block parameter that the value goes on to be, perhaps after being overwritten in its register.
    pub becomes: Reg,
    /// Bit N is for the start of the block N + 1 after its own.
    live_in: u64,
}

#[derive(Clone, Default)]
pub struct BlockFacts {
    pub start: u32,
    /// The position of its last instruction.
    pub end: u32,
    pub predecessors: SmallVec<[u32; 2]>,
    /// If an edge leads back here, the last block of the loop. Loops nest, even where control flow is irreducible.
    pub loop_end: Option<u32>,
    /// The header of the innermost loop that holds the block, not counting one that it heads.
    pub outer: Option<u32>,
    pub depth: u32,
    successors: SmallVec<[u32; 2]>,
}

pub struct Lives {
    pub blocks: Vec<BlockFacts>,
    pub uses: Vec<Use>,
    lives: Vec<Life>,
}

fn block_facts(function: &Function) -> Vec<BlockFacts> {
    let mut blocks = vec![BlockFacts::default(); function.blocks.len()];
    let mut position = 0;
    for (index, block) in function.blocks.iter().enumerate() {
        (blocks[index].start, blocks[index].end) = (position, position + block.insts.len() as u32);
        position = blocks[index].end + 1;
        for &to in &block.successors {
            blocks[index].successors.push(to as u32);
            blocks[to].predecessors.push(index as u32);
            if to <= index {
                blocks[to].loop_end = Some(index as u32);
            }
        }
    }
    let mut open: Vec<usize> = Vec::new();
    for index in 0..blocks.len() {
        while let Some(inner) = open.pop_if(|header| blocks[*header].loop_end < Some(index as u32)) {
            extend_outer(&mut blocks, &open, inner);
        }
        blocks[index].outer = open.last().map(|&header| header as u32);
        open.extend(blocks[index].loop_end.map(|_| index));
        blocks[index].depth = open.len() as u32;
    }
    while let Some(inner) = open.pop() {
        extend_outer(&mut blocks, &open, inner);
    }
    blocks
}

fn extend_outer(blocks: &mut [BlockFacts], open: &[usize], inner: usize) {
    if let Some(&outer) = open.last() {
        blocks[outer].loop_end = blocks[outer].loop_end.max(blocks[inner].loop_end);
    }
}

impl Lives {
    pub fn of(function: &Function) -> Self {
        let blocks = block_facts(function);
        let mut uses = Vec::with_capacity(2 * blocks.last().map_or(0, |last| last.end as usize));
        uses.push(Use { position: u32::MAX, next: 0, hot: 0, block: 0, is_passed: false });
        let unused = Life { start: 0, block: 0, last_block: 0, first_use: 0, becomes: NO_REG, live_in: 0 };
        let mut lives = Self { blocks, uses, lives: vec![unused; function.reg_count()] };
        // A definition comes before all its uses, so going backwards meets it when they are known.
        for (index, block) in function.blocks.iter().enumerate().rev() {
            let (start, number) = (lives.blocks[index].start, index as u32);
            if let [to] = block.successors[..] {
                for (arg, &param) in block.args.iter().zip(&function.blocks[to].params) {
                    let becomes = &mut lives.lives[arg.vreg()].becomes;
                    if *becomes == NO_REG || to <= index && !block.cold {
                        *becomes = param;
                    }
                }
            }
            for (at, inst) in block.insts.iter().enumerate().rev() {
                let position = start + 1 + at as u32;
                function.definitions(inst, |value| lives.define(value, number, position));
                let used = Use { position, next: 0, hot: 0, block: number, is_passed: inst.op == Op::Jump };
                function.uses(block, inst, |value| lives.add_use(value, used, block.cold));
                if matches!(inst.op.row().form, Form::Tied | Form::TiedX | Form::Fma)
                    && lives[inst.a].becomes == NO_REG
                {
                    lives.lives[inst.a.vreg()].becomes = lives[inst.dst].becomes;
                }
            }
            block.params.iter().for_each(|&param| lives.define(param, number, start));
        }
        lives
    }

    fn add_use(&mut self, value: Reg, used: Use, is_cold: bool) {
        let (life, number) = (&mut self.lives[value.vreg()], self.uses.len() as u32);
        let next = std::mem::replace(&mut life.first_use, number);
        life.last_block = life.last_block.max(used.block);
        self.uses.push(Use {
            next,
            hot: if is_cold { self.uses[next as usize].hot } else { number },
            ..used
        });
    }

    fn define(&mut self, value: Reg, block: u32, start: u32) {
        let mut life = Life { start, block, last_block: self[value].last_block.max(block), ..self[value] };
        if life.last_block > block {
            let entered = self.loops_around(life.last_block).take_while(|&header| header > block).last();
            life.last_block =
                entered.and_then(|header| self.blocks[header as usize].loop_end).unwrap_or(life.last_block);
            life.live_in =
                if life.last_block - block <= EXACT_BLOCKS { self.explore(&life) } else { u64::MAX };
        }
        self.lives[value.vreg()] = life;
    }

    /// Follows the paths back from a value's uses to its definition.
    fn explore(&self, life: &Life) -> u64 {
        let bit = |block: u32| if block > life.block { 1 << (block - life.block - 1) } else { 0 };
        let mut pending = self.uses_from(life.first_use).fold(0_u64, |set, used| set | bit(used.block));
        let mut live_in = 0;
        while pending != 0 {
            let block = life.block + 1 + pending.trailing_zeros();
            live_in |= bit(block);
            let sources = self.blocks[block as usize].predecessors.iter();
            pending = sources.fold(pending, |set, &from| set | bit(from)) & !live_in;
        }
        live_in
    }

    fn uses_from(&self, first: u32) -> impl Iterator<Item = &Use> {
        let numbers = std::iter::successors(Some(first), |&number| Some(self.uses[number as usize].next));
        numbers.take_while(|&number| number != 0).map(|number| &self.uses[number as usize])
    }

    /// The headers of the loops that hold a block, from the inside out.
    pub fn loops_around(&self, block: u32) -> impl Iterator<Item = u32> {
        let facts = &self.blocks[block as usize];
        let innermost = facts.loop_end.map(|_| block).or(facts.outer);
        std::iter::successors(innermost, |&header| self.blocks[header as usize].outer)
    }

    pub fn is_live_in(&self, value: Reg, block: u32) -> bool {
        let life = &self[value];
        life.block < block
            && block <= life.last_block
            && life.live_in >> ((block - life.block - 1) % EXACT_BLOCKS) & 1 != 0
    }

    /// Whether a value outlasts a block, other than as an argument of its jump.
    pub fn is_live_out(&self, value: Reg, block: u32) -> bool {
        self[value].live_in != 0
            && self.blocks[block as usize].successors.iter().any(|&to| self.is_live_in(value, to))
    }

    /// Whether two values are ever live at once.
    pub fn interfere(&self, a: Reg, b: Reg) -> bool {
        let (early, late) = if self[a].start < self[b].start { (a, &self[b]) } else { (b, &self[a]) };
        let mut later_uses =
            self.uses_from(self[early].first_use).skip_while(|used| used.position <= late.start);
        self[early].start == late.start
            || self[early].live_in == u64::MAX && late.block <= self[early].last_block
            || self.is_live_out(early, late.block)
            || later_uses.next().is_some_and(|used| used.block == late.block)
    }

    /// The first and last position at which a value's spill slot may be touched.
    pub fn span(&self, value: Reg) -> (u32, u32) {
        let life = &self[value];
        let home = &self.blocks[life.block as usize];
        let last_use = self.uses_from(life.first_use).last().map_or(life.start, |used| used.position);
        let end = if life.live_in == 0 { last_use } else { self.blocks[life.last_block as usize].end };
        let sources = home.predecessors.iter().filter(|_| life.start == home.start);
        let jumps = sources.map(|&from| self.blocks[from as usize].end);
        jumps.fold((life.start, end), |(start, end), jump| (start.min(jump), end.max(jump)))
    }
}

impl std::ops::Index<Reg> for Lives {
    type Output = Life;

    fn index(&self, value: Reg) -> &Life {
        &self.lives[value.vreg()]
    }
}
