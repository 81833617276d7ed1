//! Allocating shared virtual memory, and passing addresses to kernels.

use crate::boundary::entry::guard;
use crate::boundary::{Handle, Ref, Result, bail, bitfield, ensure, entry_points};
use crate::context::Context;
use crate::kernel::Kernel;
use opencl_sys::*;
use oxalis_core::Arg;
use oxalis_core::compiler::ArgKind;
use std::ffi::c_void;

/// Has no `errcode_ret`, so only the log and the context's callback are told why it gives NULL.
pub extern "C" fn clSVMAlloc(context: cl_context, flags: u64, size: usize, alignment: u32) -> Handle {
    let allocate = || -> Result<Handle> {
        let context = Ref::<Context>::get(context, "context")?;
        Ok(context.core.svm_alloc(bitfield(flags, "flags")?, size, alignment as usize)?.as_ptr().cast())
    };
    guard("clSVMAlloc", || [context], allocate).0
}

/// Likewise tells only the log and the callback of a pointer that it ignores.
pub extern "C" fn clSVMFree(context: cl_context, svm_pointer: Handle) {
    guard(
        "clSVMFree",
        || [context],
        || Ref::<Context>::get(context, "context")?.core.svm_free(svm_pointer.cast()),
    );
}

entry_points!(
    fn clSetKernelArgSVMPointer(kernel: Ref<Kernel>, arg_index: u32, arg_value: *const c_void) -> Result<()> {
        kernel.core.set_arg(arg_index as usize, Arg::Pointer(arg_value.cast_mut().cast()))
    }

    fn clSetKernelArgDevicePointerEXT(kernel: Ref<Kernel>, arg_index: u32, arg_value: u64) -> Result<()> {
        let (kernel, index) = (&kernel.core, arg_index as usize);
        let is_global =
            kernel.info().signature.args.get(index).is_some_and(|arg| arg.kind == ArgKind::Global);
        ensure!(is_global, InvalidArgIndex, "argument {index} is not a pointer to global memory");
        kernel.set_arg(index, Arg::Pointer(std::ptr::with_exposed_provenance_mut(arg_value as usize)))
    }

    fn clSetKernelExecInfo(
        kernel: Ref<Kernel>,
        param_name: u32,
        param_value_size: usize,
        param_value: *const c_void,
    ) -> Result<()> {
        set_exec_info(&kernel.core, param_name, param_value_size, param_value)
    }
);

/// Kernels can reach all of the host's memory without being told, so the values are checked and not kept.
pub fn set_exec_info(
    kernel: &oxalis_core::Kernel,
    param_name: u32,
    param_value_size: usize,
    param_value: *const c_void,
) -> Result<()> {
    let (fits, expected) = match param_name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            (param_value_size.is_multiple_of(size_of::<Handle>()), "pointers")
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => (param_value_size == size_of::<cl_bool>(), "a cl_bool"),
        _ => bail!(InvalidValue, "param_name {param_name:#x} is not a kind of execution information"),
    };
    ensure!(fits, InvalidValue, "param_value_size is {param_value_size}, but param_name takes {expected}");
    let present = param_value_size == 0 || !param_value.is_null();
    ensure!(present, InvalidValue, "param_value is NULL, but param_value_size is {param_value_size}");
    kernel.program().context().declare_svm_use();
    Ok(())
}
