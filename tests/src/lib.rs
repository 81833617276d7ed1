//! The harness of the black-box tests: build source, run a kernel on slices, read the results.
//!
//! Everything goes through the library's dispatch table, with no system loader. These functions
//! panic on any error; [`client`] has the fallible objects beneath them, images and events.
//!
//! ```
//! use oxalis_tests::{input, output, run, value};
//!
//! let mut sums = [0; 3];
//! let source = "kernel void add(global int *s, global const int *a, int b) {
//!     s[get_global_id(0)] = a[get_global_id(0)] + b;
//! }";
//! run(source, 3, [output(&mut sums), input(&[1, 2, 3]), value(10)]);
//! assert_eq!(sums, [11, 12, 13]);
//! ```

use client::{Argument, Buffer, Context, Device, Platform, Pod, Program, Queue};
use std::sync::LazyLock;

pub use oxalis_client as client;
pub use oxalis_client::{NdRange, sys};

/// The Oxalis platform.
pub fn platform() -> Platform {
    // SAFETY: this is the driver's entry, and the driver is linked into the executable.
    unsafe { Platform::linked(oxalis::clGetExtensionFunctionAddress) }.expect("the platform")
}

/// The root device.
pub fn device() -> Device {
    platform().device().expect("the device")
}

/// The context that all tests of a process share.
pub fn context() -> &'static Context {
    static CONTEXT: LazyLock<Context> = LazyLock::new(|| Context::new(&device()).expect("a context"));
    &CONTEXT
}

/// A new in-order queue in the shared context.
pub fn queue() -> Queue {
    context().queue(0).expect("a queue")
}

/// One argument of a launch.
pub struct Arg<'a>(Passing<'a>);

enum Passing<'a> {
    Direct(Argument<'a>),
    Value(Vec<u8>),
    Input(Buffer),
    Output(Buffer, &'a mut [u8]),
}

/// A buffer that holds a copy of `data`.
pub fn input<T: Pod>(data: &[T]) -> Arg<'static> {
    Arg(Passing::Input(context().buffer(data).expect("an input buffer")))
}

/// A buffer that starts as a copy of `data` and is copied back to it after the launch.
pub fn output<T: Pod>(data: &mut [T]) -> Arg<'_> {
    Arg(Passing::Output(context().buffer(data).expect("an output buffer"), bytemuck::cast_slice_mut(data)))
}

/// A scalar, or a vector or struct given as an array.
pub fn value<T: Pod>(value: T) -> Arg<'static> {
    Arg(Passing::Value(bytemuck::bytes_of(&value).to_vec()))
}

/// That many bytes of local memory.
pub fn local(bytes: usize) -> Arg<'static> {
    object(Argument::Local(bytes))
}

/// A reference to an existing buffer, image or sampler.
pub fn object<'a>(object: impl Into<Argument<'a>>) -> Arg<'a> {
    Arg(Passing::Direct(object.into()))
}

/// A built program.
pub struct Built(pub Program);

impl Built {
    /// The build log, which holds the warnings.
    pub fn log(&self) -> String {
        self.0.log().expect("the build log")
    }

    /// Runs the kernel `name` to its end and copies the outputs back.
    #[track_caller]
    pub fn run<'a>(&self, name: &str, range: impl Into<NdRange>, args: impl IntoIterator<Item = Arg<'a>>) {
        if let Err(error) = self.try_run(name, range.into(), args.into_iter().collect()) {
            panic!("kernel {name}: {error}");
        }
    }

    fn try_run(&self, name: &str, range: NdRange, mut args: Vec<Arg>) -> client::Result<()> {
        let (mut kernel, queue) = (self.0.kernel(name)?, queue());
        for (index, Arg(passing)) in (0..).zip(&args) {
            let argument = match passing {
                Passing::Direct(argument) => *argument,
                Passing::Value(bytes) => Argument::Value(bytes),
                Passing::Input(buffer) | Passing::Output(buffer, _) => buffer.into(),
            };
            kernel.set_arg(index, argument)?;
        }
        queue.launch(&kernel, range, &[])?.wait()?;
        for Arg(passing) in &mut args {
            if let Passing::Output(buffer, data) = passing {
                queue.read(buffer, data)?;
            }
        }
        Ok(())
    }
}

/// Builds `source`, or gives the log of a `CL_BUILD_PROGRAM_FAILURE`.
#[track_caller]
pub fn try_build(source: impl AsRef<[u8]>, options: &str) -> Result<Built, String> {
    match context().build(source, options) {
        Ok(program) => Ok(Built(program)),
        Err(client::Error::Build { code: sys::CL_BUILD_PROGRAM_FAILURE, log }) => Err(log),
        Err(error) => panic!("{error}"),
    }
}

/// Builds `source`, which must be valid.
#[track_caller]
pub fn build(source: impl AsRef<[u8]>, options: &str) -> Built {
    match try_build(source, options) {
        Ok(built) => built,
        Err(log) => panic!("the build failed:\n{log}"),
    }
}

/// The build log of `source`, which must be refused.
#[track_caller]
pub fn build_error(source: impl AsRef<[u8]>, options: &str) -> String {
    try_build(source, options).err().expect("the build must fail")
}

/// Builds `source` without options and runs its only kernel.
#[track_caller]
pub fn run<'a>(source: &str, range: impl Into<NdRange>, args: impl IntoIterator<Item = Arg<'a>>) {
    let built = build(source, "");
    built.run(&built.0.info_text(sys::CL_PROGRAM_KERNEL_NAMES).expect("the kernel's name"), range, args);
}

/// The extension function of this name.
///
/// # Safety
/// `F` is the function's pointer type.
pub unsafe fn extension<F>(name: &std::ffi::CStr) -> F {
    // SAFETY: the name ends with NUL.
    let address = unsafe { oxalis::clGetExtensionFunctionAddress(name.as_ptr()) };
    assert!(!address.is_null(), "{name:?}");
    // SAFETY: the caller vouches for the type.
    unsafe { std::mem::transmute_copy(&address) }
}
