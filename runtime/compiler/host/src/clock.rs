//! The clock that kernels read.

/// Nanoseconds on `CLOCK_MONOTONIC`, which event profiling also uses.
pub(crate) extern "C" fn read(_: u64, _: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes the `timespec`, and cannot fail for this clock.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
