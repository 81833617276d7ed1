//! Internal to Oxalis: the Rust functions that kernels call, and the data they share with the runtime.

mod clock;
pub mod enqueue;
pub mod image;
mod maths;
pub mod pipe;
pub mod printf;
pub mod space;

/// Every host function takes and returns raw bits, so both engines call all of them the same way.
pub type Entry = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64;

/// A function that kernel code reaches through the IR's `host` instruction.
pub struct Function {
    /// The library calls it as `__host_NAME`.
    pub name: &'static str,
    /// The result depends only on the arguments, and no memory is touched.
    pub pure: bool,
    /// The code.
    pub entry: Entry,
}

/// All host functions. The IR names one by its index here.
pub static FUNCTIONS: &[Function] = &[
    Function { name: "printf", pure: false, entry: printf::printf },
    Function { name: "read_format", pure: true, entry: image::unknown_format },
    Function { name: "write_format", pure: true, entry: image::unknown_format },
    Function { name: "sin", pure: true, entry: maths::sin },
    Function { name: "cos", pure: true, entry: maths::cos },
    Function { name: "tan", pure: true, entry: maths::tan },
    Function { name: "tgamma", pure: true, entry: maths::tgamma },
    Function { name: "lgamma", pure: true, entry: maths::lgamma },
    Function { name: "fmod", pure: true, entry: maths::fmod },
    Function { name: "remainder", pure: true, entry: maths::remainder },
    Function { name: "quotient", pure: true, entry: maths::quotient },
    Function { name: space::SPACE_OF, pure: true, entry: space::space_of },
    Function { name: "callback", pure: false, entry: callback },
    Function { name: "device_enqueue", pure: false, entry: enqueue::enqueue },
    Function { name: "device_default_queue", pure: false, entry: enqueue::default_queue },
    Function { name: "device_work_group_size", pure: false, entry: enqueue::work_group_size },
    Function { name: "device_group_items", pure: false, entry: enqueue::group_items },
    Function { name: "device_create_user_event", pure: false, entry: enqueue::create_user_event },
    Function { name: "device_set_user_event_status", pure: false, entry: enqueue::set_user_event_status },
    Function { name: "device_count_references", pure: false, entry: enqueue::count_references },
    Function { name: "device_capture_times", pure: false, entry: enqueue::capture_times },
    Function { name: "clock", pure: false, entry: clock::read },
    Function { name: "pipe_reserve", pure: false, entry: pipe::reserve },
    Function { name: "pipe_commit", pure: false, entry: pipe::commit },
    Function { name: "pipe_packet", pure: false, entry: pipe::packet },
    Function { name: "pipe_length", pure: false, entry: pipe::length },
    Function { name: "pipe_capacity", pure: false, entry: pipe::capacity },
];

/// Lets instrumented code reach the runtime: calls the [`Entry`] at `entry` with the same arguments.
///
/// # Safety
/// `entry` points to an [`Entry`] that accepts these arguments.
unsafe extern "C" fn callback(entry: u64, a: u64, b: u64, c: u64, d: u64, e: u64) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { (*(entry as *const Entry))(entry, a, b, c, d, e) }
}
