//! Lays out buffers, local memory and private variables, and makes the cells that name their parts.

use std::fmt::Write;
use std::rc::Rc;

use super::{Generator, Role};
use crate::number::{Scalar, Type};
use crate::program::{Cell, Expr, Init, Kind, Place, Region, Stmt, Variable};

/// Enough elements for an index made of a few small terms.
pub const INPUT_ELEMENTS: usize = 1024;
/// How many bins each kind of atomic has.
const BINS: usize = 4;

#[derive(Default)]
pub struct Memory {
    pub preamble: String,
    pub input: Vec<u8>,
    pub output: Vec<u8>,
    pub outputs: Vec<Rc<Cell>>,
    pub private_bytes: usize,
    pub local_bytes: usize,
    pub overlap: Option<usize>,
    pub has_generic_space: bool,
    /// What every function can name.
    cells: Vec<(Rc<Cell>, Role)>,
    /// Targets of atomics whose order does not matter, each with its operation.
    pub bins: Vec<(&'static str, Rc<Cell>)>,
    /// A work-item's checksum of its variables.
    checksum: Option<Rc<Cell>>,
    arguments: Vec<Rc<Cell>>,
    /// The members of `Record`, with texts and offsets relative to it.
    fields: Vec<Cell>,
    record_size: usize,
}

fn cell(text: impl Into<String>, ty: impl Into<Type>, region: Region, offset: usize) -> Cell {
    let ty = ty.into();
    Cell { text: text.into(), ty, region, offset, item_stride: 0, count: 1, stride: ty.size() }
}

/// A cell, and if it is a vector also one component and its upper half.
fn with_parts(whole: Cell, lane: usize) -> Vec<Cell> {
    let Type { elem, lanes } = whole.ty;
    let part = |suffix: String, first: usize, lanes| Cell {
        text: format!("{}.{suffix}", whole.text),
        ty: Type { elem, lanes },
        offset: whole.offset + first * elem.size(),
        ..whole.clone()
    };
    let component = (lanes > 1).then(|| part(format!("s{:x}", lane % lanes), lane % lanes, 1));
    let half = (lanes >= 4).then(|| part("hi".into(), lanes / 2, lanes / 2));
    [component, half, Some(whole)].into_iter().flatten().collect()
}

impl Generator {
    fn random_bytes(&mut self, ty: Type, count: usize) -> Vec<u8> {
        let lanes = (0..count * ty.lanes.next_power_of_two()).map(|_| self.bits(ty.elem));
        lanes.flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.elem.size())).collect()
    }

    /// Adds an array to a shared region, and returns it as a cell whose text has `index` in its brackets.
    fn array(&mut self, region: Region, ty: Type, count: usize, index: &str) -> Cell {
        let bytes = self.random_bytes(ty, count);
        let append = |buffer: &mut Vec<u8>| {
            let offset = buffer.len().next_multiple_of(128);
            buffer.resize(offset, 0);
            buffer.extend(&bytes);
            offset
        };
        let (space, pointer, offset) = match region {
            Region::Input => ("global const", "in", append(&mut self.memory.input)),
            Region::Output => ("global", "out", append(&mut self.memory.output)),
            _ => {
                self.memory.local_bytes += bytes.len().next_multiple_of(128);
                ("local", "shared", self.memory.local_bytes - bytes.len().next_multiple_of(128))
            }
        };
        let array = Cell {
            count,
            ..cell(format!("(({space} {ty} *)({pointer} + {offset}))[{index}]"), ty, region, offset)
        };
        if region == Region::Output {
            self.memory.outputs.push(Rc::new(array.clone()));
        }
        array
    }

    fn share(&mut self, cell: Cell, role: Role) {
        let parts = with_parts(cell, self.rng.usize(..));
        self.memory.cells.extend(parts.into_iter().map(|part| (Rc::new(part), role)));
    }

    pub(super) fn lay_out_memory(&mut self) {
        let items: usize = self.range.global.iter().product();
        for index in 0..3 {
            let ty = self.any_type();
            let argument = Cell { text: format!("argument{index}"), ..self.array(Region::Input, ty, 1, "") };
            self.memory.arguments.push(Rc::new(argument));
        }
        for ty in self.palette.clone() {
            let input = self.array(Region::Input, ty, INPUT_ELEMENTS, "#");
            self.share(input, Role::Constant);
            // Writing three lanes may or may not change the fourth, so such vectors stay out of the output.
            let ty = if ty.lanes == 3 { ty.elem.into() } else { ty };
            let (count, by_rows) = (self.rng.usize(1..5), self.chance(50));
            let index = if by_rows { format!("id * {count} + #") } else { format!("# * {items} + id") };
            let (item_stride, stride) = if by_rows { (count, 1) } else { (1, items) };
            let (item_stride, stride) = (item_stride * ty.size(), stride * ty.size());
            let output =
                Cell { count, item_stride, stride, ..self.array(Region::Output, ty, items * count, &index) };
            self.share(output, Role::Plain);
        }
        let checksum = self.array(Region::Output, Scalar::ULong.into(), items, "id");
        self.memory.checksum = Some(Rc::new(Cell { count: 1, item_stride: 8, ..checksum }));
        self.lay_out_cooperation();
        self.add_synonyms();
        self.define_table();
        self.define_record();
    }

    fn lay_out_cooperation(&mut self) {
        let group = self.range.local.map_or(1, |size| size.iter().product());
        for _ in 0..2 {
            let ty = self.any_type();
            let tile = self.array(Region::Local, ty, group, "#");
            let own = Cell {
                text: tile.text.replace('#', "lid"),
                count: 1,
                item_stride: ty.size(),
                ..tile.clone()
            };
            self.memory.cells.extend([(Rc::new(tile), Role::SharedTile), (Rc::new(own), Role::OwnTile)]);
        }
        for region in [Region::Output, Region::Output, Region::Local] {
            let (op, elem) = (
                self.pick(&["add", "add", "xor", "or", "min", "max"]),
                self.pick(&[Scalar::Int, Scalar::UInt]),
            );
            let bins = self.array(region, elem.into(), BINS, "#");
            self.memory.bins.push((op, Rc::new(bins)));
        }
    }

    /// Names shared cells a second time: through an argument that overlaps the output, and through generic pointers
    /// whose space the compiler can or cannot tell.
    fn add_synonyms(&mut self) {
        for (cell, role) in self.memory.cells.clone() {
            let mut texts = Vec::new();
            if let Some(start) =
                self.memory.overlap.filter(|&start| cell.region == Region::Output && cell.offset >= start)
            {
                texts.push(cell.text.replace("(out + ", &format!("(again - {start} + ")));
            }
            if self.memory.has_generic_space {
                let mut text = cell.text.replace("((global ", "((").replace("((local ", "((");
                if self.chance(50) {
                    text = text
                        .replace("(out + ", "(EITHER(out, shared) + ")
                        .replace("(shared + ", "(EITHER(shared, out) + ");
                }
                texts.push(text);
            }
            self.memory
                .cells
                .extend(texts.into_iter().map(|text| (Rc::new(Cell { text, ..(*cell).clone() }), role)));
        }
    }

    /// The text of an initialiser's elements, and their bytes.
    fn initialiser(&mut self, elem: Scalar, count: usize) -> (String, Vec<u8>) {
        let values: Vec<u64> = (0..count).map(|_| self.bits(elem)).collect();
        let texts: Vec<_> =
            values.iter().map(|&bits| Expr::new(elem, Kind::Literal(bits), []).to_string()).collect();
        (
            texts.join(", "),
            values.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(elem.size())).collect(),
        )
    }

    fn define_table(&mut self) {
        let elem = self.any_type().elem;
        let (text, bytes) = self.initialiser(elem, 8);
        writeln!(self.memory.preamble, "constant {elem} table[8] = {{{text}}};").unwrap();
        self.share(
            Cell { count: 8, ..cell("table[#]", elem, Region::Input, self.memory.input.len()) },
            Role::Constant,
        );
        self.memory.input.extend(bytes);
    }

    fn define_record(&mut self) {
        let (mut members, mut size, mut align) = (String::new(), 0_usize, 8);
        if self.chance(40) {
            members += "union { uchar bytes[8]; ulong whole; short4 shorts; uint2 words; int low; } u; ";
            let views = [
                ("whole", Scalar::ULong, 1),
                ("shorts", Scalar::Short, 4),
                ("words", Scalar::UInt, 2),
                ("low", Scalar::Int, 1),
            ];
            for (name, elem, lanes) in views {
                let view = cell(format!("u.{name}"), Type { elem, lanes }, Region::Private, 0);
                self.memory.fields.extend(with_parts(view, self.rng.usize(..)));
            }
            self.memory
                .fields
                .push(Cell { count: 8, ..cell("u.bytes[#]", Scalar::UChar, Region::Private, 0) });
            size = 8;
        }
        for index in 0..self.rng.usize(1..5) {
            let (ty, count) = (self.any_type(), self.pick(&[1, 1, 1, 2, 3]));
            let text = format!("field{index}{}", if count > 1 { "[#]" } else { "" });
            write!(members, "{ty} {}; ", text.replace('#', &count.to_string())).unwrap();
            let offset = size.next_multiple_of(ty.size());
            self.memory.fields.extend(with_parts(
                Cell { count, ..cell(text, ty, Region::Private, offset) },
                self.rng.usize(..),
            ));
            (size, align) = (offset + count * ty.size(), align.max(ty.size()));
        }
        writeln!(self.memory.preamble, "typedef struct {{ {members}}} Record;").unwrap();
        self.memory.record_size = size.next_multiple_of(align);
    }

    fn allocate(&mut self, prefix: &str, bytes: usize) -> (String, usize) {
        self.memory.private_bytes += bytes;
        (format!("{prefix}{}", self.next_serial()), self.memory.private_bytes - bytes)
    }

    fn offer(&mut self, cell: Cell, role: Role) -> Rc<Cell> {
        let parts = with_parts(cell.clone(), self.rng.usize(..));
        self.cells.extend(parts.into_iter().map(|part| (Rc::new(part), role)));
        Rc::new(cell)
    }

    fn define(&mut self, name: Option<&str>, value: Expr, role: Role) -> Rc<Cell> {
        let (serial, offset) = self.allocate("v", value.ty.size());
        let (name, ty) = (name.map_or(serial, String::from), value.ty);
        self.variables.push(Variable { name: name.clone(), offset, init: Init::Value(value) });
        self.offer(cell(name, ty, Region::Private, offset), role)
    }

    pub(super) fn variable(&mut self, ty: Type, role: Role) -> Rc<Cell> {
        let value = match role {
            Role::Counter => Expr::literal(ty, 0),
            _ => self.input_value(ty, role == Role::Uniform),
        };
        self.define(None, value, role)
    }

    /// Offers a record's fields, and the record itself as so many bytes.
    fn offer_record(&mut self, name: &str, region: Region, offset: usize) {
        for field in self.memory.fields.clone() {
            let field = Cell {
                text: format!("{name}.{}", field.text),
                region,
                offset: offset + field.offset,
                ..field
            };
            self.cells.push((Rc::new(field), Role::Plain));
        }
        let bytes = Type { elem: Scalar::UChar, lanes: self.memory.record_size };
        self.records.push(Rc::new(cell(name, bytes, region, offset)));
    }

    fn declare_aggregates(&mut self) {
        for _ in 0..self.rng.usize(1..3) {
            let (name, offset) = self.allocate("record", self.memory.record_size);
            let init = Init::Aggregate(format!("Record {name} = {{0}}"), vec![0; self.memory.record_size]);
            self.offer_record(&name, Region::Private, offset);
            self.variables.push(Variable { name, offset, init });
        }
        for _ in 0..self.rng.usize(..3) {
            let (elem, count) = (self.any_type().elem, self.pick(&[2, 4, 5, 8, 16]));
            let (name, offset) = self.allocate("array", count * elem.size());
            let given = if self.chance(70) { count } else { 1 };
            let (text, mut bytes) = self.initialiser(elem, given);
            bytes.resize(count * elem.size(), 0);
            let role = if self.chance(25) { Role::Constant } else { Role::Plain };
            self.offer(Cell { count, ..cell(format!("{name}[#]"), elem, Region::Private, offset) }, role);
            let init = Init::Aggregate(format!("{elem} {name}[{count}] = {{{text}}}"), bytes);
            self.variables.push(Variable { name, offset, init });
        }
    }

    /// Declares a work-item's position in the launch or in its group, as one number.
    fn declare_position(&mut self, name: &str, id: &'static str, size: &'static str) {
        let query = |name, axis| Expr::new(Scalar::ULong, Kind::Query(name, axis), []);
        let elem = self.pick(&[Scalar::Int, Scalar::Int, Scalar::UInt, Scalar::ULong]);
        let along = |axis: usize| match self.range.offset[axis] {
            1.. if id == "global_id" => query(id, axis).binary("-", query("global_offset", axis)).to(elem),
            _ => query(id, axis).to(elem),
        };
        let last = self.range.dimensions as usize - 1;
        let linear =
            |outer: Expr, axis| outer.binary("*", query(size, axis).to(elem)).binary("+", along(axis));
        let value = (0..last).rev().fold(along(last), linear);
        let cell = self.define(Some(name), value, Role::Counter);
        self.indices.push((Place { cell, index: None }, false));
    }

    /// Begins a function, and returns its parameters.
    pub(super) fn declare_variables(&mut self, is_kernel: bool) -> Vec<Rc<Cell>> {
        (self.cells, self.records, self.indices) = (self.memory.cells.clone(), Vec::new(), Vec::new());
        self.declare_position("id", "global_id", "global_size");
        if self.range.local.is_some() {
            self.declare_position("lid", "local_id", "local_size");
        }
        for index in 0..self.rng.usize(3..9) {
            let ty = self.any_type();
            self.variable(ty, if index % 4 == 2 { Role::Uniform } else { Role::Plain });
        }
        self.declare_aggregates();
        if is_kernel {
            self.cells
                .extend(self.memory.arguments.iter().map(|argument| (argument.clone(), Role::Constant)));
            return self.memory.arguments.clone();
        }
        self.offer_record("(*passed)", Region::Passed, 0);
        let param = |_| {
            let ty = self.any_type();
            let (name, offset) = self.allocate("param", ty.size());
            self.offer(cell(name, ty, Region::Private, offset), Role::Plain)
        };
        (0..2).map(param).collect()
    }

    fn local_bins(&self) -> impl Iterator<Item = Place> + use<> {
        let bins = self.memory.bins[self.memory.bins.len() - 1].1.clone();
        (0..BINS).map(move |bin| Place {
            cell: bins.clone(),
            index: Some(Expr::literal(Scalar::Int, bin as i128).into()),
        })
    }

    pub(super) fn fill_local_memory(&mut self) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        for (cell, _) in self.cells.clone().into_iter().filter(|(_, role)| *role == Role::OwnTile) {
            stmts.push(Stmt::Assign(
                Place { cell: cell.clone(), index: None },
                self.input_value(cell.ty, false),
            ));
        }
        let lid = Expr::read(self.indices[1].0.clone());
        let clear = self.local_bins().map(|bin| Stmt::Assign(bin.clone(), Expr::literal(bin.cell.ty, 0)));
        let first = lid.compare("==", Expr::literal(Scalar::Int, 0));
        stmts.push(Stmt::Phase(vec![Stmt::If(first, clear.collect(), Vec::new())]));
        stmts
    }

    /// Mixes some of the private cells, and at the very end the local bins, into the work-item's checksum.
    pub(super) fn record_results(&mut self, is_kernel: bool, has_barriers: bool) -> Vec<Stmt> {
        let checksum = Place { cell: self.memory.checksum.clone().expect("memory is laid out"), index: None };
        let mix = |mut value: Expr| {
            if value.ty.elem.is_float() {
                let bits = if value.ty.elem == Scalar::Float { Scalar::UInt } else { Scalar::ULong };
                value = Expr::new(bits, Kind::Apply("BITS"), [value]);
            }
            Stmt::Assign(checksum.clone(), Expr::read(checksum.clone()).with("*", 31).binary("+", value))
        };
        let mut stmts = Vec::new();
        for (cell, role) in self.cells.clone() {
            if cell.region == Region::Private
                && role != Role::Constant
                && self.chance(if is_kernel { 80 } else { 20 })
            {
                let (index, lane) = (self.rng.usize(..cell.count), self.rng.usize(..cell.ty.lanes));
                let index = cell.text.contains('#').then(|| Expr::literal(Scalar::Int, index as i128).into());
                let value = Expr::read(Place { cell, index });
                stmts.push(mix(if value.ty.lanes > 1 {
                    Expr::new(value.ty.elem, Kind::Swizzle(vec![lane]), [value])
                } else {
                    value
                }));
            }
        }
        if is_kernel && has_barriers {
            stmts.push(Stmt::Phase(self.local_bins().map(Expr::read).map(mix).collect()));
        }
        stmts
    }
}
