//! The one clock behind events, the device and host timers, the report and the trace.

/// Nanoseconds on the system's monotonic clock, `CLOCK_MONOTONIC`.
#[inline]
pub fn now() -> u64 {
    query(libc::clock_gettime)
}

/// The length of the clock's tick in nanoseconds.
pub fn resolution() -> u64 {
    query(libc::clock_getres).max(1)
}

#[inline]
fn query(call: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both calls only write the `timespec`, and cannot fail for this clock.
    unsafe { call(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
