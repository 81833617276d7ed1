//! Buffers and sub-buffers, and what all memory objects share.

use crate::boundary::{
    Code, Handle, Properties, Ref, Reply, Result, UserData, bitfield, ensure, entry_points, object, publish,
    required,
};
use crate::context::{Callback, Context, destructor};
use opencl_sys::*;
use std::ffi::c_void;

pub struct Memory {
    pub core: oxalis_core::Memory,
    pub parent: Option<Ref<Memory>>,
    pub context: Ref<Context>,
    pub properties: Vec<cl_mem_properties>,
}

object!(Memory, cl_mem, InvalidMemObject, clRetainMemObject, clReleaseMemObject(memobj));

impl Memory {
    /// Whether the buffer, or the one that it is part of, was made with `CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT`.
    fn has_device_address(&self) -> bool {
        let whole = self.parent.as_deref().unwrap_or(self);
        let is_asked = whole.properties.starts_with(&[CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE.into()]);
        is_asked && self.core.image_info().is_none()
    }
}

entry_points!(
    fn clCreateBuffer(context: Ref<Context>, flags: u64, size: usize, host_ptr: Handle) -> Result<cl_mem> {
        // SAFETY: the application vouches for `host_ptr`.
        unsafe { create(context, Vec::new(), flags, size, host_ptr) }
    }

    fn clCreateBufferWithProperties(
        context: Ref<Context>,
        properties: Properties<cl_mem_properties>,
        flags: u64,
        size: usize,
        host_ptr: Handle,
    ) -> Result<cl_mem> {
        let [address] = properties.values([CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT], Code::InvalidProperty)?;
        let is_boolean = address.is_none_or(|value| value <= CL_TRUE.into());
        ensure!(
            is_boolean,
            InvalidProperty,
            "CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT is neither CL_TRUE nor CL_FALSE"
        );
        // SAFETY: the application vouches for `host_ptr`.
        unsafe { create(context, properties.0.to_vec(), flags, size, host_ptr) }
    }

    fn clCreateSubBuffer(
        buffer: Ref<Memory>,
        flags: u64,
        buffer_create_type: u32,
        buffer_create_info: *const c_void,
    ) -> Result<cl_mem> {
        let is_region = buffer_create_type == CL_BUFFER_CREATE_TYPE_REGION;
        ensure!(is_region, InvalidValue, "buffer_create_type is not CL_BUFFER_CREATE_TYPE_REGION");
        // SAFETY: for this type the application passes NULL or a region.
        let region = unsafe { buffer_create_info.cast::<cl_buffer_region>().as_ref() };
        let region = required(region, "buffer_create_info")?;
        let core = buffer.core.sub_buffer(bitfield(flags, "flags")?, region.origin, region.size)?;
        Ok(publish(Memory {
            core,
            context: buffer.context.clone(),
            parent: Some(buffer),
            properties: Vec::new(),
        }))
    }

    fn clGetMemObjectInfo(memobj: Ref<Memory>, param_name: u32, reply: Reply) -> Result<()> {
        let memory = &memobj.core;
        match param_name {
            CL_MEM_TYPE if memory.pipe_info().is_some() => reply.uint(CL_MEM_OBJECT_PIPE),
            CL_MEM_TYPE => {
                reply.uint(memory.image_info().map_or(CL_MEM_OBJECT_BUFFER, |image| image.desc.kind as u32))
            }
            CL_MEM_FLAGS => reply.ulong(memory.flags().bits()),
            CL_MEM_SIZE => reply.size(memory.size()),
            CL_MEM_HOST_PTR => reply.handle(memory.host_ptr().cast()),
            CL_MEM_MAP_COUNT => reply.uint(memory.map_count()),
            CL_MEM_REFERENCE_COUNT => reply.uint(memobj.references()),
            CL_MEM_CONTEXT => reply.handle(memobj.context.handle()),
            CL_MEM_ASSOCIATED_MEMOBJECT => reply.handle(Ref::handle_of(memobj.parent.as_ref())),
            CL_MEM_OFFSET => reply.size(memory.offset()),
            CL_MEM_USES_SVM_POINTER => reply.boolean(memory.uses_svm_pointer()),
            CL_MEM_PROPERTIES => reply.list(&memobj.properties),
            CL_MEM_DEVICE_ADDRESS_EXT => {
                ensure!(
                    memobj.has_device_address(),
                    InvalidOperation,
                    "memobj is not a buffer made with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT"
                );
                reply.list(&vec![memory.as_ptr().expose_provenance() as u64; memobj.context.devices.len()])
            }
            _ => reply.unknown(param_name),
        }
    }

    fn clSetMemObjectDestructorCallback(
        memobj: Ref<Memory>,
        pfn_notify: Callback,
        user_data: UserData,
    ) -> Result<()> {
        memobj.core.on_destroy(destructor(pfn_notify, memobj.handle(), user_data)?);
        Ok(())
    }
);

/// # Safety
/// `host_ptr` is NULL or memory that suits `flags` and `size`.
unsafe fn create(
    context: Ref<Context>,
    properties: Vec<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host_ptr: Handle,
) -> Result<cl_mem> {
    let flags = bitfield(flags, "flags")?;
    // SAFETY: the caller vouches for `host_ptr`.
    let core = unsafe { oxalis_core::Memory::buffer_with_host(&context.core, flags, size, host_ptr.cast()) }?;
    let buffer = Memory { core, parent: None, context, properties };
    if buffer.has_device_address() {
        buffer.core.expose();
    }
    Ok(publish(buffer))
}
