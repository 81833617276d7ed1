//! What the host can ask about a kernel: its arguments and attributes.

use oxalis_ir::{self as ir, ArgKind, KernelArg, KernelSignature};

use crate::tree::{Body, Parameter, Properties};
use crate::types::{Access, Opaque, Space, Type};

pub fn signature(properties: Properties<'_>, body: &Body<'_>) -> KernelSignature {
    KernelSignature {
        args: body.parameters.iter().map(argument).collect(),
        required_local_size: properties.required_local_size,
        required_sub_groups: None,
        attributes: properties.attributes.to_owned(),
    }
}

fn argument(parameter: &Parameter<'_>) -> KernelArg {
    let declared = parameter.variable.declared.get();
    let size = declared.ty.size().unwrap_or(0) as u32;
    let pointee = declared.ty.pointee().map(|pointee| pointee.qualifiers).unwrap_or_default();
    let kind = match (declared.ty, pointee.space()) {
        (Type::Pointer(_), Space::Constant) => ArgKind::Constant,
        (Type::Pointer(_), Space::Local) => ArgKind::Local,
        (Type::Pointer(_), _) => ArgKind::Global,
        (Type::Image(_, access), _) => ArgKind::Image(lowered(access)),
        (Type::Pipe(_, access), _) => ArgKind::Pipe(lowered(access)),
        (Type::Opaque(Opaque::Queue), _) => ArgKind::Queue,
        (Type::Sampler, _) => ArgKind::Sampler,
        (Type::Record(_) | Type::Block(_), _) => {
            ArgKind::Aggregate { size, align: declared.ty.align() as u32 }
        }
        _ => ArgKind::Value { size },
    };
    KernelArg {
        name: parameter.variable.name.to_owned(),
        type_name: parameter.type_name.to_owned(),
        kind,
        is_const: pointee.is_const || kind == ArgKind::Constant,
        is_restrict: declared.qualifiers.is_restrict && declared.ty.pointee().is_some(),
        is_volatile: pointee.is_volatile,
    }
}

fn lowered(access: Access) -> ir::Access {
    match access {
        Access::ReadOnly => ir::Access::ReadOnly,
        Access::WriteOnly => ir::Access::WriteOnly,
        Access::ReadWrite => ir::Access::ReadWrite,
    }
}
