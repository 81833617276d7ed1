//! The order of blocks, their parameters and the edges between them.

use oxalis_ir::cfg::{Cfg, Dominators, Loops};
use oxalis_ir::{Block, Edge, Function, IdVec, Terminator};

use super::Selector;

/// Reverse postorder, rearranged so that each loop is contiguous: the allocator finds loops by the order.
fn loop_order(cfg: &Cfg, loops: &Loops) -> Vec<Block> {
    let mut order = Vec::with_capacity(cfg.order.len());
    let mut stack = vec![(None, cfg.order.iter())];
    while let Some((current, blocks)) = stack.last_mut() {
        let Some(&block) = blocks.next() else {
            stack.pop();
            continue;
        };
        match loops.innermost(block) {
            around if around == *current => order.push(block),
            Some(inner) if loops[inner].header == block && loops[inner].parent == *current => {
                stack.push((Some(inner), loops[inner].blocks.iter()));
            }
            _ => {}
        }
    }
    order
}

/// The blocks that are marked cold, and those that are reached only through them.
fn cold_blocks(source: &Function, cfg: &Cfg) -> IdVec<Block, bool> {
    let mut cold = IdVec::filled(false, source.blocks.len());
    for &block in &cfg.order[1..] {
        let mut entries =
            cfg.predecessors[block].iter().filter(|&&from| cfg.position(from) < cfg.position(block));
        cold[block] = source[block].cold || entries.all(|&from| cold[from]);
    }
    cold
}

impl Selector<'_> {
    pub fn blocks(&mut self) {
        let source = self.source;
        let cfg = Cfg::of(source);
        let loops = Loops::of(&cfg, &Dominators::of(&cfg));
        let cold = cold_blocks(source, &cfg);
        let mut labels = IdVec::filled(0, source.blocks.len());
        for &block in &cfg.order {
            let mut params = Vec::new();
            for &param in &source[block].params {
                self.values[param] = self.fresh(source.ty(param));
                params.extend(self.values[param].parts.iter().filter(|_| block != Function::ENTRY));
            }
            labels[block] = self.b.new_block(params, cold[block]);
        }
        // A branch needs a block of its own for each edge that may carry moves. That of a forward edge goes right
        // before its target, and so outside any loop that the edge leaves. A block's list is gone once it is begun.
        let mut waiting: IdVec<Block, Option<Vec<(usize, &Edge)>>> =
            IdVec::filled(Some(Vec::new()), labels.len());
        for block in loop_order(&cfg, &loops) {
            for (label, edge) in waiting[block].take().into_iter().flatten() {
                self.b.begin(label);
                self.jump(edge, labels[block]);
            }
            self.b.begin(labels[block]);
            self.current_loop = loops.innermost(block);
            self.body(block);
            match &source[block].terminator {
                Terminator::Return(result) => self.leave(*result),
                Terminator::Jump(edge) => self.jump(edge, labels[edge.to]),
                Terminator::Branch(condition, edges) => {
                    let targets = edges.each_ref().map(|edge| match cfg.predecessors[edge.to].len() {
                        1 if edge.args.is_empty() => labels[edge.to],
                        _ => self.b.new_block(Vec::new(), cold[block] || cold[edge.to]),
                    });
                    self.b.branch(self.flags(*condition), targets);
                    for (edge, label) in
                        edges.iter().zip(targets).filter(|&(edge, label)| label != labels[edge.to])
                    {
                        if let Some(list) = &mut waiting[edge.to] {
                            list.push((label, edge));
                        } else {
                            self.b.begin(label);
                            self.jump(edge, labels[edge.to]);
                        }
                    }
                }
            }
        }
    }

    fn body(&mut self, block: Block) {
        if block == Function::ENTRY {
            self.enter();
        }
        for &value in &self.source[block].insts {
            self.homes[value] = self.current_loop;
            self.values[value] = self.instruction(value);
        }
    }

    fn jump(&self, edge: &Edge, label: usize) {
        self.b.jump(label, edge.args.iter().flat_map(|&arg| self.canonical(arg).parts).collect());
    }
}
