//! What the API tests share.

pub use oxalis_tests::client::{
    self, Argument, Buffer, Context, Device, Event, Image, Kernel, Program, Queue, call,
};
pub use oxalis_tests::sys::*;
pub use oxalis_tests::{context, device, platform, queue};
pub use std::ffi::c_void;
pub use std::ptr::{null, null_mut};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

pub type Handle = *mut c_void;

pub const STORE: &str = "kernel void store(global int *out, int value) { out[get_global_id(0)] = value; }";

/// The dispatch table, for calls whose first argument is not a valid handle.
pub fn table() -> &'static cl_icd::cl_icd_dispatch {
    unsafe { client::dispatch(platform().raw()) }
}

/// The code of a call's result.
pub fn code<T>(result: client::Result<T>) -> cl_int {
    match result {
        Ok(_) => CL_SUCCESS,
        Err(client::Error::Call { code, .. } | client::Error::Build { code, .. }) => code,
        Err(other) => panic!("{other}"),
    }
}

/// Asserts the code that a `call!` gives.
macro_rules! assert_code {
    ($code:expr, $($call:tt)+) => {
        assert_eq!(code(unsafe { call!($($call)+) }), $code, "{}", stringify!($($call)+))
    };
}
pub(crate) use assert_code;

pub fn contents<T: client::Pod>(queue: &Queue, buffer: &Buffer) -> Vec<T> {
    let count = buffer.info::<usize>(CL_MEM_SIZE).unwrap() / size_of::<T>();
    queue.start_read(buffer, count, &[]).unwrap().finish().unwrap()
}

pub fn sub_buffer(parent: &Buffer, flags: u64, origin: usize, size: usize) -> client::Result<Buffer> {
    let region = cl_buffer_region { origin, size };
    let region = (&raw const region).cast();
    unsafe {
        call!(new clCreateSubBuffer(parent.raw(), flags, CL_BUFFER_CREATE_TYPE_REGION, region))
            .map(|raw| Buffer::from_raw(raw))
    }
}

/// Runs a kernel that takes a buffer of one `int`, and gives that.
pub fn result_of(program: &Program, name: &str) -> i32 {
    let context = std::mem::ManuallyDrop::new(unsafe {
        Context::from_raw(program.info::<usize>(CL_PROGRAM_CONTEXT).unwrap() as Handle)
    });
    let (queue, out) = (context.queue(0).unwrap(), context.buffer(&[0]).unwrap());
    let mut kernel = program.kernel(name).unwrap();
    kernel.set_arg(0, (&out).into()).unwrap();
    queue.launch(&kernel, 1, &[]).unwrap();
    contents(&queue, &out)[0]
}

/// Collects what callbacks report, on whichever thread they run.
pub struct Mailbox<T: 'static>(&'static Sender<T>, Receiver<T>);

impl<T: Send + 'static> Mailbox<T> {
    pub fn new() -> Self {
        let (sender, receiver) = channel();
        Self(Box::leak(Box::new(sender)), receiver)
    }

    /// The `user_data` to register.
    pub fn address(&self) -> Handle {
        std::ptr::from_ref(self.0) as Handle
    }

    pub unsafe fn post(address: Handle, message: T) {
        let _ = unsafe { &*address.cast::<Sender<T>>() }.send(message);
    }

    #[track_caller]
    pub fn next(&self) -> T {
        self.1.recv_timeout(Duration::from_secs(60)).expect("a callback is missing")
    }

    pub fn is_empty(&self) -> bool {
        self.1.try_recv().is_err()
    }
}
