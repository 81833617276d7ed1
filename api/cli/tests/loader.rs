//! An independent client, the `opencl3` crate, reaching Oxalis through the system's loader.

use std::process::Command;
use std::ptr::null_mut;

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const SOURCE: &str =
    "kernel void ramp(global int *x, int step) { x[get_global_id(0)] = get_global_id(0) * step; }";

#[test]
fn an_opencl3_program_runs_with_the_variables_from_env() -> Result<(), Box<dyn std::error::Error>> {
    let cache = tempfile::tempdir()?;
    let mut env = Command::new(env!("CARGO_BIN_EXE_oxalis"));
    let line = String::from_utf8(
        env.args(["env", "--format", "plain"]).env("XDG_CACHE_HOME", cache.path()).output()?.stdout,
    )?;
    for (name, value) in line.lines().chain(["OXALIS_CACHE=0"]).filter_map(|line| line.split_once('=')) {
        // SAFETY: this is the binary's only test, so no other thread reads the environment.
        unsafe { std::env::set_var(name, value) };
    }

    let platform = get_platforms()?[0];
    assert_eq!(platform.name()?, "Oxalis");
    let context = Context::from_device(&Device::new(platform.get_devices(CL_DEVICE_TYPE_CPU)?[0]))?;
    let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?;
    let kernel = Kernel::create(&Program::create_and_build_from_source(&context, SOURCE, "")?, "ramp")?;
    let mut values = [0; 1000];
    // SAFETY: the arguments match the kernel's, and it writes one element of the buffer per work-item.
    let launch = unsafe {
        let buffer = Buffer::<i32>::create(&context, CL_MEM_READ_WRITE, values.len(), null_mut())?;
        let launch = ExecuteKernel::new(&kernel)
            .set_arg(&buffer)
            .set_arg(&3)
            .set_global_work_size(values.len())
            .enqueue_nd_range(&queue)?;
        queue.enqueue_read_buffer(&buffer, CL_BLOCKING, 0, &mut values, &[launch.get()])?;
        launch
    };
    assert!(values.into_iter().eq((0..3000).step_by(3)));
    assert!(launch.profiling_command_start()? < launch.profiling_command_end()?);
    Ok(())
}
