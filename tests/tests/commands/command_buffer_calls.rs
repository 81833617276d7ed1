//! Command buffers through their C functions.

use std::ffi::c_void;
use std::ptr::{from_ref, null, null_mut};

use oxalis_tests::client::{Event, Kernel, Queue};
use oxalis_tests::sys::*;
use oxalis_tests::{context, extension, queue};

type Handle = *mut c_void;
type Config = cl_mutable_dispatch_config_khr;
type Unary = unsafe extern "C" fn(Handle) -> i32;
type Query = unsafe extern "C" fn(Handle, u32, usize, *mut c_void, *mut usize) -> i32;

const MUTABLE: [u64; 3] = [CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_KHR, 0];
const BUFFER_ASSERTS: u64 = 0x12B7;

struct Commands(Handle);

impl Commands {
    fn new(queue: &Queue, properties: &[u64]) -> Result<Self, i32> {
        type Create = unsafe extern "C" fn(u32, *const Handle, *const u64, *mut i32) -> Handle;
        let (create, mut status) = (unsafe { extension::<Create>(c"clCreateCommandBufferKHR") }, 1);
        let buffer = unsafe { create(1, &queue.raw(), properties.as_ptr(), &mut status) };
        if status == CL_SUCCESS { Ok(Self(buffer)) } else { Err(status) }
    }

    /// Records two work-items, and gives the command's handle.
    fn launch(&self, kernel: &Kernel, properties: &[u64], local: *const usize) -> Result<Handle, i32> {
        #[rustfmt::skip]
        type Launch = unsafe extern "C" fn(
            Handle, Handle, *const u64, Handle, u32, *const usize, *const usize, *const usize,
            u32, *const u32, *mut u32, *mut Handle,
        ) -> i32;
        let (launch, mut handle) = (unsafe { extension::<Launch>(c"clCommandNDRangeKernelKHR") }, null_mut());
        let (on, list, kernel) = (null_mut(), properties.as_ptr(), kernel.raw());
        match unsafe {
            launch(self.0, on, list, kernel, 1, null(), &2, local, 0, null(), null_mut(), &mut handle)
        } {
            CL_SUCCESS => Ok(handle),
            code => Err(code),
        }
    }

    fn finalize(&self) {
        assert_eq!(unsafe { extension::<Unary>(c"clFinalizeCommandBufferKHR")(self.0) }, CL_SUCCESS);
    }

    fn release(&self) {
        assert_eq!(unsafe { extension::<Unary>(c"clReleaseCommandBufferKHR")(self.0) }, CL_SUCCESS);
    }

    fn replay(&self, event: *mut Handle) -> i32 {
        type Replay =
            unsafe extern "C" fn(u32, *const Handle, Handle, u32, *const Handle, *mut Handle) -> i32;
        unsafe { extension::<Replay>(c"clEnqueueCommandBufferKHR")(0, null(), self.0, 0, null(), event) }
    }

    fn update_as(&self, kind: u32, config: *const Config) -> i32 {
        type Update = unsafe extern "C" fn(Handle, u32, *const u32, *const *const Config) -> i32;
        unsafe { extension::<Update>(c"clUpdateMutableCommandsKHR")(self.0, 1, &kind, &config) }
    }

    fn update(&self, config: Config) -> i32 {
        self.update_as(CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR, &config)
    }

    fn state(&self) -> u32 {
        query(c"clGetCommandBufferInfoKHR", self.0, CL_COMMAND_BUFFER_STATE_KHR).unwrap()
    }
}

fn query<T: Default>(function: &std::ffi::CStr, object: Handle, name: u32) -> Result<T, i32> {
    let (mut value, mut size) = (T::default(), 0);
    match unsafe {
        extension::<Query>(function)(object, name, size_of::<T>(), (&raw mut value).cast(), &mut size)
    } {
        CL_SUCCESS if size == size_of::<T>() => Ok(value),
        code => Err(code),
    }
}

fn command_info(command: Handle, name: u32) -> Result<usize, i32> {
    query(c"clGetMutableCommandInfoKHR", command, name)
}

fn unchanged(command: Handle) -> Config {
    Config { command, ..unsafe { std::mem::zeroed() } }
}

fn adder() -> Kernel {
    let source = "kernel void k(global int *p, int step) { p[get_global_id(0)] += step; }";
    context().build(source, "").unwrap().kernel("k").unwrap()
}

#[test]
fn a_command_buffer_is_recorded_replayed_and_released() {
    #[rustfmt::skip]
    type Copy = unsafe extern "C" fn(
        Handle, Handle, *const u64, Handle, Handle, usize, usize, usize, u32, *const u32, *mut u32, *mut Handle,
    ) -> i32;

    let (queue, data) = (queue(), context().buffer(&[7, 0, 0]).unwrap());
    let (mut point, mut event, mut words) = (0, null_mut(), [0; 3]);
    let across_devices = [CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR, 0];
    assert_eq!(Commands::new(&queue, &across_devices).err(), Some(CL_INVALID_PROPERTY));
    let commands = Commands::new(&queue, &[0]).unwrap();
    let copy = |to, on, count, list, point| unsafe {
        let copy = extension::<Copy>(c"clCommandCopyBufferKHR");
        copy(commands.0, on, null(), data.raw(), data.raw(), to - 4, to, 4, count, list, point, null_mut())
    };
    assert_eq!(copy(4, queue.raw(), 0, null(), null_mut()), CL_INVALID_COMMAND_QUEUE);
    assert_eq!(copy(4, null_mut(), 1, null(), null_mut()), CL_INVALID_SYNC_POINT_WAIT_LIST_KHR);
    assert_eq!(copy(4, null_mut(), 0, null(), &mut point), CL_SUCCESS);
    assert_eq!(copy(8, null_mut(), 1, &point, null_mut()), CL_SUCCESS);
    commands.finalize();
    assert_eq!(commands.replay(&mut event), CL_SUCCESS);
    commands.release();
    assert_eq!(commands.replay(null_mut()), CL_INVALID_COMMAND_BUFFER_KHR);
    let kind = unsafe { Event::from_raw(event) }.info::<u32>(CL_EVENT_COMMAND_TYPE).unwrap();
    assert_eq!(kind, CL_COMMAND_COMMAND_BUFFER_KHR);
    queue.read(&data, &mut words).unwrap();
    assert_eq!(words, [7; 3]);
}

#[test]
fn a_launch_gets_its_arguments_and_new_sizes_through_its_handle() {
    let (queue, kernel, data) = (queue(), adder(), context().buffer(&[0; 4]).unwrap());
    let commands = Commands::new(&queue, &MUTABLE).unwrap();
    let command = commands.launch(&kernel, &[0], null()).unwrap();
    commands.finalize();
    assert_eq!(commands.state(), CL_COMMAND_BUFFER_STATE_FINALIZED_KHR);
    assert_eq!(commands.replay(null_mut()), CL_INVALID_OPERATION);

    let handle = data.raw();
    let args = [(0, size_of::<Handle>(), from_ref(&handle).cast()), (1, 4, from_ref(&5i32).cast())].map(
        |(arg_index, arg_size, arg_value)| cl_mutable_dispatch_arg_khr { arg_index, arg_size, arg_value },
    );
    assert_eq!(commands.update(Config { num_args: 2, arg_list: args.as_ptr(), ..unchanged(command) }), 0);
    assert_eq!((commands.state(), commands.replay(null_mut())), (CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR, 0));
    let moved = Config { global_work_offset: &1, global_work_size: &3, ..unchanged(command) };
    assert_eq!([commands.update(moved), commands.replay(null_mut())], [CL_SUCCESS; 2]);
    let mut words = [0; 4];
    queue.read(&data, &mut words).unwrap();
    assert_eq!(words, [5, 10, 5, 5]);

    for (name, expected) in [
        (CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR, commands.0.addr()),
        (CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR, queue.raw().addr()),
        (CL_MUTABLE_DISPATCH_KERNEL_KHR, kernel.raw().addr()),
        (CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR, 1),
        (CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR, 3),
        (CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR, 0),
    ] {
        assert_eq!(command_info(command, name), Ok(expected), "{name:#x}");
    }
    commands.release();
    assert_eq!(command_info(command, CL_MUTABLE_DISPATCH_KERNEL_KHR), Err(CL_INVALID_MUTABLE_COMMAND_KHR));
}

#[test]
fn recordings_and_updates_that_break_a_rule_get_its_code() {
    let (queue, mut kernel, data) = (queue(), adder(), context().buffer(&[0; 4]).unwrap());
    let no_more = CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;
    let [commands, fixed, capped] =
        [MUTABLE, [0; 3], [BUFFER_ASSERTS, no_more, 0]].map(|list| Commands::new(&queue, &list).unwrap());
    let only_size = [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, 0];
    assert_eq!(commands.launch(&kernel, &only_size, &2), Err(CL_INVALID_KERNEL_ARGS));
    let only_arguments = [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR, 0];
    assert_eq!(fixed.launch(&kernel, &only_arguments, &2), Err(CL_INVALID_KERNEL_ARGS));
    assert_eq!(commands.launch(&kernel, &[0], &0), Err(CL_INVALID_WORK_GROUP_SIZE));
    kernel.set_args(&[(&data).into(), oxalis_tests::client::Argument::value(&1)]).unwrap();
    assert_eq!(capped.launch(&kernel, &[0], null()), Err(CL_INVALID_VALUE));
    let asserted = [CL_MUTABLE_DISPATCH_ASSERTS_KHR, no_more, 0];
    assert_eq!(commands.launch(&kernel, &asserted, null()), Err(CL_INVALID_VALUE));

    let [command, foreign] = [&commands, &fixed].map(|to| to.launch(&kernel, &only_size, &2).unwrap());
    let same = unchanged(command);
    assert_eq!(commands.update(same), CL_INVALID_OPERATION);
    commands.finalize();
    fixed.finalize();
    assert_eq!(fixed.update(unchanged(foreign)), CL_INVALID_OPERATION);
    assert_eq!([commands.update_as(1, &same), commands.update_as(0, null())], [CL_INVALID_VALUE; 2]);
    for (config, code) in [
        (unchanged(foreign), CL_INVALID_MUTABLE_COMMAND_KHR),
        (unchanged(kernel.raw()), CL_INVALID_MUTABLE_COMMAND_KHR),
        (Config { work_dim: 2, ..same }, CL_INVALID_OPERATION),
        (Config { local_work_size: &1, ..same }, CL_INVALID_OPERATION),
        (Config { global_work_offset: &1, ..same }, CL_INVALID_OPERATION),
        (Config { num_svm_args: 1, ..same }, CL_INVALID_OPERATION),
        (Config { num_exec_infos: 1, ..same }, CL_INVALID_OPERATION),
        (Config { arg_list: std::ptr::dangling(), ..same }, CL_INVALID_VALUE),
        (Config { global_work_size: &3, ..same }, CL_INVALID_WORK_GROUP_SIZE),
    ] {
        assert_eq!(commands.update(config), code, "{config:?}");
    }
    assert_eq!(command_info(command, CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR), Ok(2));
    [commands, fixed, capped].iter().for_each(Commands::release);
}
