//! Reorders straight-line code that needs more registers than there are, or whose independent chains of work lie too
//! far apart for the processor to overlap them.
//!
//! Instructions are list-scheduled from the bottom up: each as late as its latency allows while few values are live,
//! and depth first beyond a threshold. Several thresholds are tried, and a model of the processor chooses among them
//! and the original order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use crate::machine::table::{EFFECT, TESTS};
use crate::machine::{Constant, Function, Inst, NO_REG, Reg, is_vector};

/// General and vector registers, less one of each for constants.
const REGISTERS: [i32; 2] = [14, 15];
/// All the vector registers.
const VECTORS: i32 = 16;
/// The most registers that are left for values from elsewhere; the rest of those are read from their spill slots.
const OUTSIDERS: i32 = 3;
/// How far below the limit each attempt turns to depth-first order.
const MARGINS: [i32; 3] = [2, 6, 16];
/// How many of the instructions that became ready last are considered.
const CANDIDATES: usize = 8;
/// The processor starts this many instructions a cycle, out of a window of so many.
const ISSUE_WIDTH: u32 = 4;
const WINDOW: usize = 64;
/// What a spill and its reload cost, in issue slots.
const SPILL_SLOTS: u32 = 4;

/// A value that an instruction of the run defines, or a parameter of its block.
#[derive(Clone, Copy)]
struct Value {
    class: usize,
    outlives_run: bool,
}

/// An instruction; it defines the value with its own index.
#[derive(Default)]
struct Node {
    operands: SmallVec<[u32; 4]>,
    /// The instructions that must come earlier.
    after: SmallVec<[u32; 4]>,
    /// It must directly follow the instruction before it.
    is_glued: bool,
    latency: u32,
}

struct Graph {
    nodes: Vec<Node>,
    values: Vec<Value>,
    limits: [i32; 2],
}

/// For each register: the position of its last use, and its value in the latest run that mentioned it.
#[derive(Clone, Copy, Default)]
struct Register {
    last_use: usize,
    run: usize,
    value: Option<u32>,
}

pub fn run(function: &mut Function) {
    let mut registers = vec![Register::default(); function.reg_count()];
    let insts = function.blocks.iter().flat_map(|block| block.insts.iter().map(move |inst| (block, inst)));
    for (position, (block, inst)) in insts.enumerate() {
        function.uses(block, inst, |reg| registers[reg.vreg()].last_use = position);
    }
    let mut position = 0;
    for block in &mut function.blocks {
        let length = block.insts.len();
        let body = length - 1 - usize::from(block.insts[length - 1].has(TESTS));
        let mut end = position;
        for insts in block.insts[..body].split_mut(Inst::has_transfer) {
            end += insts.len();
            if insts.len() > REGISTERS[0] as usize && !block.cold {
                let graph = Graph::new(insts, &block.params, end, &function.constants, &mut registers);
                if let Some(order) = graph.better_order() {
                    let ordered: Vec<Inst> = order.iter().rev().map(|&node| insts[node as usize]).collect();
                    insts.copy_from_slice(&ordered);
                }
            }
            end += 1;
        }
        position += length;
    }
}

impl Graph {
    /// `end` is the position that follows the run, and identifies it.
    fn new(
        insts: &[Inst],
        params: &[Reg],
        end: usize,
        constants: &[Option<Constant>],
        registers: &mut [Register],
    ) -> Self {
        let mut values = Vec::with_capacity(insts.len() + params.len());
        for reg in insts.iter().map(|inst| inst.dst).chain(params.iter().copied()) {
            let mut outlives_run = false;
            if reg != NO_REG {
                let register = &mut registers[reg.vreg()];
                (register.run, register.value, outlives_run) =
                    (end, Some(values.len() as u32), register.last_use >= end);
            }
            values.push(Value { class: usize::from(is_vector(reg)), outlives_run });
        }
        let mut outsiders = [0; 2];
        let mut nodes: Vec<Node> = Vec::with_capacity(insts.len());
        for inst in insts {
            let mut node = Node { is_glued: inst.has(TESTS), latency: inst.op.latency(), ..Node::default() };
            inst.uses(|reg| match &mut registers[reg.vreg()] {
                register if register.run != end => {
                    (register.run, register.value) = (end, None);
                    outsiders[usize::from(is_vector(reg))] += i32::from(constants[reg.vreg()].is_none());
                }
                Register { value: Some(value), .. } if !node.operands.contains(value) => {
                    node.operands.push(*value)
                }
                _ => {}
            });
            node.after.extend(node.operands.iter().copied().filter(|&value| (value as usize) < insts.len()));
            node.after.extend(node.is_glued.then(|| nodes.len() as u32 - 1));
            nodes.push(node);
        }
        order_memory(insts, &mut nodes);
        Self { nodes, values, limits: [0, 1].map(|class| REGISTERS[class] - outsiders[class].min(OUTSIDERS)) }
    }

    /// The instructions from last to first, if some order is clearly faster than the present one.
    fn better_order(&self) -> Option<Vec<u32>> {
        let original: Vec<u32> = (0..self.nodes.len() as u32).rev().collect();
        let mut pressure = Pressure::at_end(self);
        let mut most_vectors = 0;
        for &node in &original {
            pressure.step(node);
            most_vectors = most_vectors.max(pressure.counts[1]);
        }
        // Where the run's own vectors just fit, the allocator does far better than evicting them in turn.
        let spills = if most_vectors <= VECTORS { pressure.spills / 8 } else { pressure.spills };
        let (mut best, mut to_beat) = (None, self.time(&original, spills) * 15 / 16);
        let strands = std::cell::LazyCell::new(|| self.strands());
        for margin in MARGINS {
            if to_beat <= self.nodes.len() as u32 {
                break;
            }
            let (order, spills) = self.schedule(self.limits.map(|limit| limit - margin), &strands);
            let time = self.time(&order, spills);
            if time < to_beat {
                (best, to_beat) = (Some(order), time * 15 / 16);
            }
            if spills == 0 {
                break;
            }
        }
        best
    }

    /// How many issue slots pass until the last instruction has entered the window.
    fn time(&self, order: &[u32], spills: u32) -> u32 {
        let mut finished = vec![0; self.values.len()];
        let (mut started, mut now) = ([0; WINDOW], 0);
        for (position, &node) in order.iter().rev().enumerate() {
            let Node { operands, latency, .. } = &self.nodes[node as usize];
            now = started[position % WINDOW].max(now + 1);
            let start = operands.iter().map(|&value| finished[value as usize]).fold(now, u32::max);
            started[position % WINDOW] = start;
            finished[node as usize] = start + latency * ISSUE_WIDTH;
        }
        now + spills * SPILL_SLOTS
    }

    /// For each instruction, the latency of the longest chain from it to the end.
    fn heights(&self) -> Vec<u32> {
        let mut heights = vec![0; self.nodes.len()];
        for (node, data) in self.nodes.iter().enumerate().rev() {
            heights[node] += data.latency;
            data.after.iter().for_each(|&earlier| {
                heights[earlier as usize] = heights[earlier as usize].max(heights[node])
            });
        }
        heights
    }

    /// Gives one number to instructions that are linked by vector results, as those on the same lanes of a wide value
    /// are. A value computed from no vector, such as a broadcast, links nothing.
    fn strands(&self) -> Vec<u32> {
        fn root(parents: &mut [u32], mut node: u32) -> u32 {
            while parents[node as usize] != node {
                parents[node as usize] = parents[parents[node as usize] as usize];
                node = parents[node as usize];
            }
            node
        }
        let is_vector = |value: &u32| self.values[*value as usize].class == 1;
        let links = |value: &&u32| {
            is_vector(value)
                && self.nodes.get(**value as usize).is_none_or(|node| node.operands.iter().any(is_vector))
        };
        let mut parents: Vec<u32> = (0..self.values.len() as u32).collect();
        for (node, data) in (0..).zip(&self.nodes) {
            for &operand in data.operands.iter().filter(links) {
                let earlier = root(&mut parents, operand);
                parents[earlier as usize] = node;
            }
        }
        (0..self.nodes.len() as u32).map(|node| root(&mut parents, node)).collect()
    }

    fn schedule(&self, thresholds: [i32; 2], strands: &[u32]) -> (Vec<u32>, u32) {
        let mut waiting_for = vec![0u32; self.nodes.len()];
        self.nodes
            .iter()
            .flat_map(|node| &node.after)
            .for_each(|&earlier| waiting_for[earlier as usize] += 1);
        let mut recent: Vec<u32> =
            (0..self.nodes.len() as u32).filter(|&node| waiting_for[node as usize] == 0).collect();
        let heights = self.heights();
        let entry = |node: u32| (Reverse(heights[node as usize]), node);
        recent.sort_by_key(|&node| strands[node as usize]);
        let mut latest: BinaryHeap<_> = recent.iter().copied().map(entry).collect();
        let mut placed = vec![false; self.nodes.len()];
        let (mut order, mut pressure) = (Vec::<u32>::with_capacity(self.nodes.len()), Pressure::at_end(self));
        while order.len() < self.nodes.len() {
            let tight = [0, 1].map(|class| pressure.counts[class] >= thresholds[class]);
            let node = match order.last() {
                Some(&last) if self.nodes[last as usize].is_glued => last - 1,
                _ if tight == [false; 2] => std::iter::from_fn(|| Some(latest.pop()?.1))
                    .find(|&node| !placed[node as usize])
                    .expect("the graph has no cycle"),
                _ => {
                    let strand = order.last().map(|&last| strands[last as usize]);
                    let candidates = take_recent(&mut recent, &placed).iter().rev();
                    *candidates
                        .min_by_key(|&&node| {
                            (pressure.growth(node, tight), Some(strands[node as usize]) != strand)
                        })
                        .expect("the graph has no cycle")
                }
            };
            placed[node as usize] = true;
            pressure.step(node);
            order.push(node);
            for &earlier in &self.nodes[node as usize].after {
                waiting_for[earlier as usize] -= 1;
                if waiting_for[earlier as usize] == 0 {
                    recent.push(earlier);
                    latest.push(entry(earlier));
                }
            }
        }
        (order, pressure.spills)
    }
}

/// The last few entries that are not yet placed. Placed ones among them are dropped for good.
fn take_recent<'a>(recent: &'a mut Vec<u32>, placed: &[bool]) -> &'a [u32] {
    let kept: SmallVec<[u32; CANDIDATES]> =
        std::iter::from_fn(|| recent.pop()).filter(|&node| !placed[node as usize]).take(CANDIDATES).collect();
    recent.extend(kept.iter().rev());
    &recent[recent.len() - kept.len()..]
}

/// Keeps writes in order, and each read between the same two writes to its kind of memory.
fn order_memory(insts: &[Inst], nodes: &mut [Node]) {
    let mut last_write = [None; 2];
    let mut reads: [Vec<u32>; 2] = Default::default();
    for (at, inst) in insts.iter().enumerate() {
        let kind = usize::from(inst.b.is_scratch());
        if inst.has(EFFECT) {
            nodes[at]
                .after
                .extend(last_write[kind].replace(at as u32).into_iter().chain(reads[kind].drain(..)));
        } else if inst.reads_memory() {
            nodes[at].after.extend(last_write[kind]);
            // A comparison is placed together with the instruction that tests it.
            reads[kind].push(at as u32 + u32::from(nodes.get(at + 1).is_some_and(|next| next.is_glued)));
        }
    }
}

/// A model of the registers while instructions are placed from the bottom up: the least recently used value is
/// the one spilled.
struct Pressure<'a> {
    graph: &'a Graph,
    places: Vec<Place>,
    /// The live values of each class.
    counts: [i32; 2],
    /// The values in registers, least recently used first.
    held: [Vec<u32>; 2],
    /// The stores and reloads so far.
    spills: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Dead,
    /// Needed after the run, and not met yet.
    Below,
    Register,
    Spilled,
}

impl<'a> Pressure<'a> {
    fn at_end(graph: &'a Graph) -> Self {
        let mut counts = [0; 2];
        graph.values.iter().for_each(|value| counts[value.class] += i32::from(value.outlives_run));
        let places =
            graph.values.iter().map(|value| if value.outlives_run { Place::Below } else { Place::Dead });
        Self { graph, places: places.collect(), counts, held: Default::default(), spills: 0 }
    }

    /// How many more registers of the given classes would be taken above the instruction than below it.
    fn growth(&self, node: u32, classes: [bool; 2]) -> i32 {
        let counts = |value: u32, held: bool| {
            let value = value as usize;
            i32::from(
                (self.places[value] == Place::Register) == held && classes[self.graph.values[value].class],
            )
        };
        self.graph.nodes[node as usize].operands.iter().map(|&value| counts(value, false)).sum::<i32>()
            - counts(node, true)
    }

    /// Takes a value out of wherever it is, and returns its class.
    fn take(&mut self, value: u32) -> usize {
        let class = self.graph.values[value as usize].class;
        let place = std::mem::replace(&mut self.places[value as usize], Place::Dead);
        match place {
            Place::Dead => {}
            Place::Below => self.spills += u32::from(self.counts[class] > self.graph.limits[class]),
            Place::Register => self.held[class].retain(|&held| held != value),
            Place::Spilled => self.spills += 1,
        }
        self.counts[class] -= i32::from(place != Place::Dead);
        class
    }

    fn step(&mut self, node: u32) {
        self.take(node);
        for &value in &self.graph.nodes[node as usize].operands {
            let class = self.take(value);
            self.places[value as usize] = Place::Register;
            self.counts[class] += 1;
            self.held[class].push(value);
            if self.held[class].len() as i32 > self.graph.limits[class] {
                self.places[self.held[class].remove(0) as usize] = Place::Spilled;
            }
        }
    }
}
