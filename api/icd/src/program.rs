//! Programs: creating, building, compiling, linking and querying them.
//!
//! Every build runs to its end in the calling thread, which then calls its callback.

use crate::boundary::entry::Attempt;
use crate::boundary::{
    Code, Handle, List, Out, Ref, Reply, Result, UserData, bail, ensure, entry_points, object, publish,
    required, slice,
};
use crate::context::{Callback, Context};
use crate::device::{Device, cores};
use opencl_sys::*;
use oxalis_core::compiler::Il;
use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};

pub struct Program {
    pub core: oxalis_core::Program,
    pub context: Ref<Context>,
    pub devices: Vec<Ref<Device>>,
    /// Whether it was linked from a program that has argument information.
    inherits_arg_info: bool,
    /// Whether it was made from OpenCL C, or linked from a program that was.
    pub is_from_source: bool,
}

impl Program {
    fn new(core: oxalis_core::Program, context: Ref<Context>, devices: Vec<Ref<Device>>) -> Self {
        Self { is_from_source: core.source().is_some(), core, context, devices, inherits_arg_info: false }
    }

    /// Whether `clGetKernelArgInfo` may answer. It always could, but then a program under test that
    /// forgets the option would fail only on other devices.
    pub fn has_arg_info(&self) -> bool {
        let mut builds = self.devices.iter().filter_map(|device| self.core.build_info(&device.core).ok());
        self.inherits_arg_info
            || builds.any(|build| build.options.split_whitespace().any(|word| word == "-cl-kernel-arg-info"))
    }
}

object!(Program, cl_program, InvalidProgram, clRetainProgram, clReleaseProgram(program));

entry_points!(
    fn clCreateProgramWithSource(
        context: Ref<Context>,
        count: u32,
        strings: *mut *const c_char,
        lengths: *const usize,
    ) -> Result<cl_program> {
        ensure!(count != 0, InvalidValue, "count must not be zero");
        // SAFETY: the application passes `count` strings, and NULL or as many lengths.
        let (strings, lengths) = unsafe {
            (
                slice(strings, count as usize, "strings")?,
                slice(lengths, count as usize, "lengths").unwrap_or(&[]),
            )
        };
        let mut source = Vec::new();
        for (index, &start) in strings.iter().enumerate() {
            ensure!(!start.is_null(), InvalidValue, "strings[{index}] must not be NULL");
            // SAFETY: a string has its stated length or, without one, is NUL-terminated.
            let text = unsafe {
                match lengths.get(index) {
                    None | Some(0) => CStr::from_ptr(start).to_bytes(),
                    Some(&length) => slice(start.cast(), length, "a string")?,
                }
            };
            // Programs often count the terminator into the length.
            source.extend(&text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]);
        }
        let core = oxalis_core::Program::with_source(&context.core, source);
        Ok(publish(Program::new(core, context.clone(), context.devices.clone())))
    }

    fn clCreateProgramWithIL(context: Ref<Context>, il: *const c_void, length: usize) -> Result<cl_program> {
        ensure!(length != 0, InvalidValue, "length must not be zero");
        // SAFETY: the application passes `length` bytes.
        let core = oxalis_core::Program::with_il(&context.core, unsafe { slice(il.cast(), length, "il") }?)?;
        Ok(publish(Program::new(core, context.clone(), context.devices.clone())))
    }

    fn clSetProgramSpecializationConstant(
        program: Ref<Program>,
        spec_id: u32,
        spec_size: usize,
        spec_value: *const c_void,
    ) -> Result<()> {
        // The program and the identifier are checked before the value is.
        program.core.constant_size(spec_id)?;
        // SAFETY: the application passes `spec_size` bytes.
        program.core.specialize(spec_id, unsafe { slice(spec_value.cast(), spec_size, "spec_value") }?)
    }

    fn clCreateProgramWithBinary(
        context: Ref<Context>,
        device_list: List,
        lengths: *const usize,
        binaries: *mut *const u8,
        binary_status: *mut i32,
    ) -> Result<cl_program> {
        let devices = device_list.some_objects::<Device>()?;
        // SAFETY: the application passes a length and a binary for each device.
        let (lengths, starts) = unsafe {
            (slice(lengths, devices.len(), "lengths")?, slice(binaries, devices.len(), "binaries")?)
        };
        // SAFETY: a binary that is not NULL has its stated length.
        let binaries = starts
            .iter()
            .zip(lengths)
            .map(|(&start, &length)| unsafe { slice(start, length, "") }.unwrap_or(&[]));
        let binaries: Vec<_> = cores(&devices).into_iter().zip(binaries).collect();

        let outcome = oxalis_core::Program::with_binaries(&context.core, &binaries);
        for (index, (_, binary)) in binaries.iter().enumerate().filter(|_| !binary_status.is_null()) {
            let fault = outcome.as_ref().err().and_then(|_| oxalis_core::Program::check_binary(binary).err());
            // SAFETY: there is room for a status for each device.
            unsafe { Out::new(binary_status.add(index)) }
                .set(fault.map_or(CL_SUCCESS, |fault| fault.code() as i32));
        }
        Ok(publish(Program::new(outcome?, context, devices)))
    }

    fn clCreateProgramWithBuiltInKernels(
        context: Ref<Context>,
        device_list: List,
        kernel_names: Option<&CStr>,
    ) -> Result<cl_program> {
        let listed = device_list.some_objects()?.iter().all(|device| context.devices.contains(device));
        ensure!(listed, InvalidDevice, "a device in device_list is not the context's");
        let names = required(kernel_names, "kernel_names")?;
        bail!(InvalidValue, "kernel_names is {names:?}, but the device has no built-in kernels")
    }

    fn clBuildProgram(
        program: Ref<Program>,
        device_list: List,
        options: Option<&CStr>,
        pfn_notify: Callback,
        user_data: UserData,
    ) -> Result<()> {
        user_data.check(pfn_notify)?;
        let outcome = program.core.build(&cores(&device_list.objects()?), &text(options));
        announce(program.handle(), &outcome, pfn_notify, user_data);
        outcome
    }

    fn clCompileProgram(
        program: Ref<Program>,
        device_list: List,
        options: Option<&CStr>,
        input_headers: List,
        header_include_names: *mut *const c_char,
        pfn_notify: Callback,
        user_data: UserData,
    ) -> Result<()> {
        user_data.check(pfn_notify)?;
        let count = input_headers.handles.len();
        let paired = count != 0 || header_include_names.is_null();
        ensure!(paired, InvalidValue, "header_include_names is not NULL, but num_input_headers is zero");
        let mut names = Vec::new();
        // SAFETY: the application passes a name for each header.
        for &name in unsafe { slice(header_include_names, count, "header_include_names") }? {
            ensure!(!name.is_null(), InvalidValue, "a name in header_include_names is NULL");
            // SAFETY: each name is NUL-terminated.
            names.push(unsafe { CStr::from_ptr(name) }.to_string_lossy());
        }
        let programs = input_headers.objects::<Program>()?;
        let headers: Vec<_> =
            names.iter().zip(&programs).map(|(name, header)| (&**name, &header.core)).collect();
        let outcome = program.core.compile(&cores(&device_list.objects()?), &text(options), &headers);
        announce(program.handle(), &outcome, pfn_notify, user_data);
        outcome
    }

    /// A link that began and failed still gives its program, which holds the log.
    fn clLinkProgram(
        context: Ref<Context>,
        device_list: List,
        options: Option<&CStr>,
        input_programs: List,
        pfn_notify: Callback,
        user_data: UserData,
    ) -> Result<Attempt> {
        user_data.check(pfn_notify)?;
        let inputs = input_programs.some_objects::<Program>()?;
        let inherits_arg_info = inputs.iter().any(|input| input.has_arg_info());
        let is_from_source = inputs.iter().any(|input| input.is_from_source);
        let inputs: Vec<_> = inputs.iter().map(|input| input.core.clone()).collect();
        let devices =
            if device_list.handles.is_empty() { context.devices.clone() } else { device_list.objects()? };
        let (core, outcome) =
            oxalis_core::Program::link(&context.core, &cores(&devices), &text(options), &inputs)?;
        let program = publish(Program { core, context, devices, inherits_arg_info, is_from_source });
        announce(program, &outcome, pfn_notify, user_data);
        Ok(Attempt(program, outcome))
    }

    fn clGetProgramInfo(program: Ref<Program>, param_name: u32, reply: Reply) -> Result<()> {
        let (core, devices) = (&program.core, &program.devices);
        let binaries = || devices.iter().map(|device| core.binary(&device.core).unwrap_or_default());
        match param_name {
            CL_PROGRAM_REFERENCE_COUNT => reply.uint(program.references()),
            CL_PROGRAM_CONTEXT => reply.handle(program.context.handle()),
            CL_PROGRAM_NUM_DEVICES => reply.uint(devices.len() as u32),
            CL_PROGRAM_DEVICES => reply.list(&devices.iter().map(Ref::handle).collect::<Vec<_>>()),
            CL_PROGRAM_SOURCE => reply.text(Vec::from_iter(
                core.source().unwrap_or_default().iter().copied().filter(|&byte| byte != 0),
            )),
            CL_PROGRAM_IL => reply.list(core.il().as_ref().map_or(&[], Il::bytes)),
            CL_PROGRAM_BINARY_SIZES => reply.list(&binaries().map(|binary| binary.len()).collect::<Vec<_>>()),
            CL_PROGRAM_BINARIES => reply.scatter(binaries()),
            CL_PROGRAM_NUM_KERNELS => reply.size(core.kernel_names()?.len()),
            CL_PROGRAM_KERNEL_NAMES => reply.text(core.kernel_names()?.join(";")),
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
                core.kernel_names().and_then(|_| reply.boolean(false))
            }
            _ => reply.unknown(param_name),
        }
    }

    fn clGetProgramBuildInfo(
        program: Ref<Program>,
        device: Ref<Device>,
        param_name: u32,
        reply: Reply,
    ) -> Result<()> {
        let build = program.core.build_info(&device.core)?;
        match param_name {
            CL_PROGRAM_BUILD_STATUS => reply.value(build.status as i32),
            CL_PROGRAM_BUILD_OPTIONS => reply.text(build.options),
            CL_PROGRAM_BUILD_LOG => reply.text(build.log),
            CL_PROGRAM_BINARY_TYPE => reply.uint(build.binary_type as u32),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                reply.size(program.core.global_variable_size(&device.core) as usize)
            }
            _ => reply.unknown(param_name),
        }
    }
);

fn text(options: Option<&CStr>) -> Cow<'_, str> {
    options.unwrap_or_default().to_string_lossy()
}

/// Calls a build's callback, unless the call was refused before the compiler ran.
fn announce(program: Handle, outcome: &Result<()>, pfn_notify: Callback, user_data: UserData) {
    let failures = [Code::BuildProgramFailure, Code::CompileProgramFailure, Code::LinkProgramFailure];
    let refused = outcome.as_ref().is_err_and(|error| !failures.contains(&error.code()));
    if let Some(callback) = pfn_notify.filter(|_| !refused) {
        // SAFETY: the application passed the callback for these arguments.
        unsafe { callback(program, user_data.pointer()) };
    }
}
