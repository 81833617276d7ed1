//! Kernel objects and their arguments.

use crate::boundary::{
    Handle, Listing, Ref, Reply, Result, bail, ensure, entry_points, object, publish, required, slice,
};
use crate::device_queue::DeviceQueue;
use crate::memory::Memory;
use crate::program::Program;
use crate::sampler::Sampler;
use opencl_sys::*;
use oxalis_core::compiler::{Access, ArgKind, KernelArg};
use oxalis_core::{Arg, ArgClass};
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

pub struct Kernel {
    pub core: oxalis_core::Kernel,
    pub program: Ref<Program>,
}

object!(Kernel, cl_kernel, InvalidKernel, clRetainKernel, clReleaseKernel(kernel));

entry_points!(
    fn clCreateKernel(program: Ref<Program>, kernel_name: Option<&CStr>) -> Result<cl_kernel> {
        let name = required(kernel_name, "kernel_name")?.to_string_lossy();
        Ok(publish(Kernel { core: oxalis_core::Kernel::new(&program.core, &name)?, program }))
    }

    fn clCreateKernelsInProgram(program: Ref<Program>, kernels: Listing<cl_kernel>) -> Result<()> {
        let all = oxalis_core::Kernel::all(&program.core)?;
        kernels.fill_all(all.into_iter().map(|core| publish(Kernel { core, program: program.clone() })))
    }

    fn clCloneKernel(source_kernel: Ref<Kernel>) -> Result<cl_kernel> {
        Ok(publish(Kernel { core: source_kernel.core.duplicate(), program: source_kernel.program.clone() }))
    }

    fn clSetKernelArg(
        kernel: Ref<Kernel>,
        arg_index: u32,
        arg_size: usize,
        arg_value: *const c_void,
    ) -> Result<()> {
        // SAFETY: the application passes NULL or `arg_size` bytes.
        unsafe { set_arg(&kernel.core, arg_index, arg_size, arg_value) }
    }

    fn clGetKernelInfo(kernel: Ref<Kernel>, param_name: u32, reply: Reply) -> Result<()> {
        let info = kernel.core.info();
        match param_name {
            CL_KERNEL_FUNCTION_NAME => reply.text(&info.name),
            CL_KERNEL_NUM_ARGS => reply.uint(info.signature.args.len() as u32),
            CL_KERNEL_REFERENCE_COUNT => reply.uint(kernel.references()),
            CL_KERNEL_CONTEXT => reply.handle(kernel.program.context.handle()),
            CL_KERNEL_PROGRAM => reply.handle(kernel.program.handle()),
            CL_KERNEL_ATTRIBUTES if kernel.program.is_from_source => reply.text(&info.signature.attributes),
            CL_KERNEL_ATTRIBUTES => reply.text(""),
            _ => reply.unknown(param_name),
        }
    }

    fn clGetKernelArgInfo(kernel: Ref<Kernel>, arg_index: u32, param_name: u32, reply: Reply) -> Result<()> {
        kernel.core.arg_class(arg_index as usize)?;
        ensure!(
            kernel.program.has_arg_info(),
            KernelArgInfoNotAvailable,
            "the program was built without -cl-kernel-arg-info"
        );
        let arg = &kernel.core.info().signature.args[arg_index as usize];
        match param_name {
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => reply.uint(address_qualifier(arg.kind)),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => reply.uint(access_qualifier(arg.kind)),
            CL_KERNEL_ARG_TYPE_NAME => reply.text(&arg.type_name),
            CL_KERNEL_ARG_TYPE_QUALIFIER => reply.ulong(type_qualifier(arg)),
            CL_KERNEL_ARG_NAME => reply.text(&arg.name),
            _ => reply.unknown(param_name),
        }
    }
);

/// # Safety
/// `arg_value` is NULL or points at `arg_size` bytes.
#[inline]
pub unsafe fn set_arg(
    kernel: &oxalis_core::Kernel,
    arg_index: u32,
    arg_size: usize,
    arg_value: *const c_void,
) -> Result<()> {
    let index = arg_index as usize;
    let handle = || -> Result<Handle> {
        let fits = arg_size == size_of::<Handle>();
        ensure!(fits, InvalidArgSize, "arg_size is {arg_size}, but argument {index} takes a handle");
        // SAFETY: the caller passes NULL or `arg_size` bytes.
        let read = || unsafe { arg_value.cast::<Handle>().read_unaligned() };
        Ok(if arg_value.is_null() { null_mut() } else { read() })
    };
    match kernel.arg_class(index)? {
        ArgClass::Value => {
            ensure!(
                !arg_value.is_null(),
                InvalidArgValue,
                "arg_value is NULL, but argument {index} takes a value"
            );
            ensure!(
                arg_size <= isize::MAX as usize,
                InvalidArgSize,
                "arg_size {arg_size} is not the size of a type"
            );
            // SAFETY: the caller passes `arg_size` bytes.
            kernel.set_arg(index, Arg::Value(unsafe { slice(arg_value.cast(), arg_size, "arg_value") }?))
        }
        ArgClass::Local => {
            ensure!(
                arg_value.is_null(),
                InvalidArgValue,
                "arg_value must be NULL for the local argument {index}"
            );
            kernel.set_arg(index, Arg::Local(arg_size))
        }
        ArgClass::Memory => {
            let memory = Some(handle()?).filter(|handle| !handle.is_null());
            let memory =
                memory.map(|handle| Ref::<Memory>::get(handle, "the object at arg_value")).transpose()?;
            kernel.set_arg(index, Arg::Memory(memory.as_ref().map(|memory| &memory.core)))
        }
        ArgClass::Queue => match Ref::<DeviceQueue>::find(handle()?) {
            Some(queue) => kernel.set_arg(index, Arg::Queue(&queue.core)),
            None => bail!(InvalidDeviceQueue, "the object at arg_value is not an on-device queue"),
        },
        ArgClass::Sampler => {
            let sampler = Ref::<Sampler>::get(handle()?, "the object at arg_value")?;
            kernel.set_arg(index, Arg::Sampler(&sampler.core))
        }
    }
}

fn address_qualifier(kind: ArgKind) -> cl_kernel_arg_address_qualifier {
    match kind {
        ArgKind::Global | ArgKind::Image(_) | ArgKind::Pipe(_) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
        ArgKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
        ArgKind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
        ArgKind::Value { .. } | ArgKind::Aggregate { .. } | ArgKind::Sampler | ArgKind::Queue => {
            CL_KERNEL_ARG_ADDRESS_PRIVATE
        }
    }
}

fn access_qualifier(kind: ArgKind) -> cl_kernel_arg_access_qualifier {
    match kind {
        ArgKind::Image(Access::ReadOnly) | ArgKind::Pipe(Access::ReadOnly) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
        ArgKind::Image(Access::WriteOnly) | ArgKind::Pipe(Access::WriteOnly) => {
            CL_KERNEL_ARG_ACCESS_WRITE_ONLY
        }
        ArgKind::Image(Access::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
        _ => CL_KERNEL_ARG_ACCESS_NONE,
    }
}

fn type_qualifier(arg: &KernelArg) -> cl_bitfield {
    let qualifiers = [
        (arg.is_const, CL_KERNEL_ARG_TYPE_CONST),
        (arg.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
        (arg.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
        (matches!(arg.kind, ArgKind::Pipe(_)), CL_KERNEL_ARG_TYPE_PIPE),
    ];
    qualifiers.into_iter().filter(|&(present, _)| present).map(|(_, bit)| u64::from(bit)).sum()
}
