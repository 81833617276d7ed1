//! What a function's declaration may say, and what a kernel can take from the host.
//!
//! What only OpenCL C 1.2 forbids is a warning, because some runtimes default to a later version.

use super::Checker;
use crate::diagnostics::{Result, fail};
use crate::source::Loc;
use crate::tree::{Function, Variable};
use crate::types::{Access, Contents, Opaque, Space, Type};

impl<'a> Checker<'a> {
    pub(super) fn check_function(&self, name: &str, function: &Function<'a>, loc: Loc) -> Result<()> {
        let properties = function.properties.get();
        if name == "main" {
            fail!(loc, "a function cannot be called 'main'");
        } else if !properties.is_kernel {
            if !properties.attributes.is_empty() {
                fail!(loc, "only a kernel can have the attribute '{}'", properties.attributes);
            }
        } else if function.signature.result != Type::Void {
            fail!(loc, "a kernel must return void");
        } else if properties.is_static {
            fail!(loc, "a kernel cannot be static");
        }
        Ok(())
    }

    /// Reports rather than returns an error, so that the kernel's body is still checked.
    pub fn check_kernel_parameter(&mut self, parameter: &Variable<'a>) {
        if let Err(error) = check_argument(parameter) {
            return self.diagnostics.error(error);
        }
        let later = match parameter.declared.get().ty {
            _ if self.is_modern() => return,
            Type::Pointer(pointee) if pointee.ty.pointee().is_some() => "points to a pointer",
            Type::Image(_, Access::ReadWrite) => "is a read_write image",
            ty if ty.contents().has_pointer && ty.is_aggregate() => "holds a pointer",
            _ => return,
        };
        self.needs_2_0(parameter.loc, &format!("a kernel parameter that {later}"));
    }

    pub(super) fn needs_2_0(&mut self, loc: Loc, what: &str) {
        self.warn(loc, format!("{what} needs -cl-std=CL2.0 or later"));
    }
}

fn check_argument(parameter: &Variable<'_>) -> Result<()> {
    let (declared, loc) = (parameter.declared.get(), parameter.loc);
    let mut pointees = std::iter::successors(declared.ty.pointee(), |outer| outer.ty.pointee());
    match declared.ty {
        _ if pointees
            .any(|pointee| matches!(pointee.qualifiers.space(), Space::Private | Space::Generic)) =>
        {
            fail!(loc, "a kernel's parameter must point to global, constant or local memory")
        }
        ty @ (Type::BOOL
        | Type::Event
        | Type::Opaque(Opaque::DeviceEvent | Opaque::Reservation | Opaque::Range)) => {
            fail!(loc, "a kernel's parameter cannot have type '{ty}'")
        }
        _ if Contents::of(declared).has_device_sized => fail!(
            loc,
            "a kernel's parameter cannot be or hold a bool, size_t, ptrdiff_t, intptr_t or uintptr_t, \
             whose sizes the host does not know"
        ),
        _ => Ok(()),
    }
}
