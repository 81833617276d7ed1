//! The way to the OpenCL C built-ins: choosing an overload by name and types, and linking in those chosen.
//!
//! SPIR-V's integers have no sign, so a caller says which it means, and the overload that agrees most is taken.

use oxalis_builtins::{self as builtins, AddressSpace, Overload, Pointer, Scalar};
use oxalis_ir::{self as ir, Access, FuncId, Function, GlobalId, Id, Module, Space};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::error::{Result, fail};
use crate::types::{Element, Kind, Type};

/// A type as the library sees it.
pub type Shape = builtins::Type;

/// A built-in's name, and the shapes of its arguments.
type Call = (String, SmallVec<[Shape; 4]>);

#[derive(Default)]
pub struct Library {
    /// Whether the options allow the faster and less precise forms.
    is_relaxed: bool,
    choices: FxHashMap<Call, (FuncId, ir::Type)>,
    /// The functions that stand in for overloads until they are linked.
    wanted: Vec<(FuncId, &'static Overload)>,
    places: FxHashMap<*const Overload, FuncId>,
}

const SCALARS: [(Element, Scalar, Scalar, &str); 8] = [
    (Element::Bool, Scalar::Bool, Scalar::Bool, "bool"),
    (Element::Int(ir::Scalar::I8), Scalar::Char, Scalar::UChar, "char"),
    (Element::Int(ir::Scalar::I16), Scalar::Short, Scalar::UShort, "short"),
    (Element::Int(ir::Scalar::I32), Scalar::Int, Scalar::UInt, "int"),
    (Element::Int(ir::Scalar::I64), Scalar::Long, Scalar::ULong, "long"),
    (Element::Half, Scalar::Half, Scalar::Half, "half"),
    (Element::Float(ir::Scalar::F32), Scalar::Float, Scalar::Float, "float"),
    (Element::Float(ir::Scalar::F64), Scalar::Double, Scalar::Double, "double"),
];

fn scalar_of(element: Element, is_signed: bool) -> Scalar {
    let row = SCALARS.iter().find(|row| row.0 == element).unwrap_or(&SCALARS[0]);
    if is_signed { row.1 } else { row.2 }
}

fn element_of(scalar: Scalar) -> Element {
    SCALARS.iter().find(|row| row.1 == scalar || row.2 == scalar).map_or(Element::Bool, |row| row.0)
}

/// What a vector's names end with: nothing for a scalar.
pub fn lane_suffix(ty: Type) -> String {
    if ty.lanes() == 1 { String::new() } else { ty.lanes().to_string() }
}

/// The name of a number's type in OpenCL C.
pub fn spell(ty: Type, is_signed: bool) -> String {
    let name = SCALARS.iter().find(|row| Some(row.0) == ty.element()).map_or("void", |row| row.3);
    format!("{}{name}{}", if ty.is_int() && !is_signed { "u" } else { "" }, lane_suffix(ty))
}

/// The shape of anything but a pointer.
pub fn shape(ty: Type, is_signed: bool) -> Result<Shape> {
    Ok(match ty.kind {
        Kind::Number(element, 1) => Shape::Scalar(scalar_of(element, is_signed)),
        Kind::Number(element, lanes) => Shape::Vector(scalar_of(element, is_signed), lanes),
        Kind::Image(kind, Access::ReadOnly) => Shape::Image(kind, builtins::Access::ReadOnly),
        Kind::Image(kind, Access::WriteOnly) => Shape::Image(kind, builtins::Access::WriteOnly),
        Kind::Image(kind, Access::ReadWrite) => Shape::Image(kind, builtins::Access::ReadWrite),
        Kind::Sampler => Shape::Sampler,
        Kind::Handle => Shape::Event,
        _ => fail!("an operand has the wrong type"),
    })
}

pub fn pointer_shape(space: Space, pointee: Type, is_signed: bool) -> Result<Shape> {
    let Kind::Number(element, lanes) = pointee.kind else { fail!("a pointer to numbers is needed") };
    let space = match space {
        Space::Private => AddressSpace::Private,
        Space::Global => AddressSpace::Global,
        Space::Constant => AddressSpace::Constant,
        Space::Local => AddressSpace::Local,
        Space::Generic => AddressSpace::Generic,
    };
    let element = scalar_of(element, is_signed);
    Ok(Shape::Pointer(Pointer {
        element,
        lanes,
        space,
        is_const: false,
        is_volatile: false,
        is_atomic: false,
    }))
}

/// How badly an argument fits a parameter, if it does at all.
fn misfit(argument: Shape, parameter: Shape) -> Option<u32> {
    let signs = |a, b| (element_of(a) == element_of(b)).then_some(u32::from(a != b));
    match (argument, parameter) {
        (Shape::Scalar(a), Shape::Scalar(b)) => signs(a, b),
        (Shape::Vector(a, m), Shape::Vector(b, n)) if m == n => signs(a, b),
        (Shape::Pointer(a), Shape::Pointer(b)) if a.lanes == b.lanes => {
            let widens = b.space == AddressSpace::Generic && a.space != AddressSpace::Constant;
            (a.space == b.space || widens)
                .then_some(2 * signs(a.element, b.element)? + u32::from(a.space != b.space))
        }
        _ => (argument == parameter).then_some(0),
    }
}

fn result_type(shape: Shape) -> ir::Type {
    match shape {
        Shape::Void => ir::Type::VOID,
        Shape::Scalar(scalar) => Type::number(element_of(scalar), 1).ir(),
        Shape::Vector(scalar, lanes) => Type::number(element_of(scalar), lanes).ir(),
        Shape::Event => ir::Type::I64,
        _ => ir::Type::PTR,
    }
}

impl Library {
    pub fn new(is_relaxed: bool) -> Self {
        Self { is_relaxed, ..Self::default() }
    }

    /// The function for a call, and the type of its result.
    pub fn choose(
        &mut self,
        module: &mut Module,
        name: &str,
        shapes: &[Shape],
    ) -> Result<(FuncId, ir::Type)> {
        let key = (name.to_owned(), SmallVec::from_slice(shapes));
        if let Some(&choice) = self.choices.get(&key) {
            return Ok(choice);
        }
        let rank = |overload: &'static Overload| {
            let each = shapes.iter().zip(&overload.parameters).map(|(&shape, &wanted)| misfit(shape, wanted));
            Some((each.sum::<Option<u32>>()?, overload))
        };
        let candidates =
            builtins::overloads(name).iter().filter(|overload| overload.parameters.len() == shapes.len());
        let Some((_, overload)) = candidates.filter_map(rank).min_by_key(|(misfit, _)| *misfit) else {
            fail!("the built-in '{name}' does not take operands of these types")
        };
        let relaxed = if self.is_relaxed { builtins::overloads(&format!("__relaxed_{name}")) } else { &[] };
        let overload =
            relaxed.iter().find(|relaxed| relaxed.parameters == overload.parameters).unwrap_or(overload);
        let id = *self.places.entry(overload).or_insert_with(|| {
            let id = module.functions.push(Function::new(name, &[], ir::Type::VOID));
            self.wanted.push((id, overload));
            id
        });
        Ok(*self.choices.entry(key).or_insert((id, result_type(overload.result))))
    }

    /// Compiles the overloads that were chosen, and puts them and what they use into the module.
    pub fn link_into(&self, module: &mut Module) -> Result<()> {
        if self.wanted.is_empty() {
            return Ok(());
        }
        let named = self.wanted.iter().map(|&(id, overload)| (module.functions[id].name.as_str(), overload));
        let compiled = match oxalis_clc::compile_overloads(&Vec::from_iter(named)) {
            Ok(compiled) => compiled,
            Err(log) => fail!("a built-in does not compile: {}", log.0),
        };
        let (first_function, first_global) = (module.functions.len(), module.globals.len());
        let function_id = |id: FuncId| match self.wanted.get(id.index()) {
            Some(&(place, _)) => place,
            None => FuncId::new(first_function + id.index() - self.wanted.len()),
        };
        let global_id = |id: GlobalId| GlobalId::new(first_global + id.index());
        for (id, mut function) in compiled.functions.ids().zip(compiled.functions.into_values()) {
            function.map_ops(|op| match op {
                ir::Op::Call(callee) => *callee = function_id(*callee),
                ir::Op::Global(global) => *global = global_id(*global),
                _ => {}
            });
            if id.index() < self.wanted.len() {
                module.functions[function_id(id)] = function;
            } else {
                module.functions.push(function);
            }
        }
        for mut global in compiled.globals.into_values() {
            global.relocations.iter_mut().for_each(|pointer| pointer.target = global_id(pointer.target));
            global.loc = ir::Loc::default();
            module.globals.push(global);
        }
        Ok(())
    }
}
