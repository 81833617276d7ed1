//! A context with one buffer of `int`, whose callback's messages are kept.

use std::sync::{Arc, Mutex};

pub use oxalis_core::*;

pub const WORDS: usize = 1 << 16;

pub struct Rig {
    pub context: Context,
    pub queue: Queue,
    pub buffer: Memory,
    messages: Arc<Mutex<Vec<String>>>,
}

impl Rig {
    pub fn new(properties: QueueProperties) -> Self {
        let messages = Arc::<Mutex<Vec<String>>>::default();
        let kept = messages.clone();
        let notify = move |message: &str| kept.lock().unwrap().push(message.into());
        let context = Context::with_notify(&[Device::root()], notify).unwrap();
        let queue = Queue::new(&context, &Device::root(), properties | QueueProperties::PROFILING).unwrap();
        let buffer = Memory::buffer_from(&context, MemFlags::READ_WRITE, &vec![0; 4 * WORDS]).unwrap();
        Self { context, queue, buffer, messages }
    }

    pub fn in_order() -> Self {
        Self::new(QueueProperties::empty())
    }

    pub fn default_device_queue(&self, size: usize) -> DeviceQueue {
        let queue = DeviceQueue::new(&self.context, &Device::root(), size).unwrap();
        queue.make_default();
        queue
    }

    /// The kernel `k`, with the buffer as its first argument.
    #[track_caller]
    pub fn kernel(&self, source: &str, options: &str) -> Kernel {
        let program = Program::with_source(&self.context, source);
        if program.build(&[], &format!("-cl-std=CL3.0 {options}")).is_err() {
            panic!("{}", program.build_info(&Device::root()).unwrap().log);
        }
        let kernel = Kernel::new(&program, "k").unwrap();
        kernel.set_arg(0, Arg::Memory(Some(&self.buffer))).unwrap();
        kernel
    }

    /// Runs a kernel until its status is final.
    pub fn run(&self, kernel: &Kernel, size: WorkSize) -> Event {
        let event = unsafe { self.queue.enqueue().kernel(kernel, &size) }.unwrap();
        _ = event.wait();
        event
    }

    pub fn words<const N: usize>(&self) -> [i32; N] {
        let mut words = [0; N];
        self.queue.enqueue().read(&self.buffer, 0, bytemuck::cast_slice_mut(&mut words)).unwrap();
        words
    }

    pub fn messages(&self) -> Vec<String> {
        self.messages.lock().unwrap().clone()
    }
}

pub fn code<T>(result: Result<T>) -> Option<Code> {
    result.err().map(|error| error.code())
}
