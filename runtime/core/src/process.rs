//! What the runtime owes the process it lives in: fresh state after `fork`, and threads that take no signals.

use std::marker::PhantomData;
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

/// Native kernels and callbacks are the program's own code, so they get a main thread's usual stack.
pub(crate) const THREAD_STACK_BYTES: usize = 8 << 20;

static GENERATION: AtomicU32 = AtomicU32::new(1);

/// A number, never zero, that differs between a process and each of its ancestors.
pub(crate) fn generation() -> u32 {
    GENERATION.load(Ordering::Relaxed)
}

/// A lazily made value of which a forked child gets a new one.
///
/// The parent's value is leaked in the child: its threads are gone and its locks may be held.
pub(crate) struct PerProcess<T> {
    current: AtomicPtr<(u32, T)>,
    shared: PhantomData<T>,
}

impl<T: Send + Sync> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self { current: AtomicPtr::new(ptr::null_mut()), shared: PhantomData }
    }

    /// This process's value, if it has been made.
    pub(crate) fn get(&self) -> Option<&'static T> {
        Self::if_current(self.current.load(Ordering::Acquire))
    }

    /// This process's value. Racing threads may each call `make`, and all but one result is dropped.
    pub(crate) fn get_or_make(&self, make: impl FnOnce() -> T) -> &'static T {
        let seen = self.current.load(Ordering::Acquire);
        if let Some(value) = Self::if_current(seen) {
            return value;
        }
        count_forks();
        let fresh = Box::into_raw(Box::new((generation(), make())));
        if self.current.compare_exchange(seen, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: `fresh` came from `Box::into_raw` above and was never published.
            drop(unsafe { Box::from_raw(fresh) });
        }
        self.get().expect("a thread of this process has just published a value")
    }

    fn if_current(entry: *mut (u32, T)) -> Option<&'static T> {
        // SAFETY: a published entry is never written or freed.
        let (born, value) = unsafe { entry.as_ref() }?;
        (*born == generation()).then_some(value)
    }
}

fn count_forks() {
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handler only changes an atomic, which is allowed in a forked child.
    REGISTERED.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
}

/// Starts a thread of the runtime's, and returns whether the system allowed it.
pub(crate) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> bool {
    let builder = std::thread::Builder::new().name(name.into()).stack_size(THREAD_STACK_BYTES);
    with_signals_blocked(|| builder.spawn(body)).is_ok()
}

/// Runs `spawn` so that the threads it starts never receive a signal that was sent to the process.
///
/// Faults stay unblocked, so the program's crash handler still sees a wild kernel, and so do profiler ticks.
pub(crate) fn with_signals_blocked<R>(spawn: impl FnOnce() -> R) -> R {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP};
    // SAFETY: all zeros is a valid `sigset_t`; the calls touch only these sets and this thread's mask.
    let before = unsafe {
        let (mut blocked, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut blocked);
        for signal in [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP] {
            libc::sigdelset(&mut blocked, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
        before
    };
    let result = spawn();
    // SAFETY: restores the mask that was saved above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    result
}
