//! The floating-point mode that kernels run in, whatever mode the application has chosen for its thread.

use std::marker::PhantomData;

/// Every exception masked, and rounding to nearest.
const DEFAULT: u32 = 0x1f80;
/// Denormal results and operands count as zero.
const FLUSH_TO_ZERO: u32 = 0x8040;
/// The sticky exception flags, which have no effect on arithmetic.
const STATUS: u32 = 0x3f;

/// Holds the thread in the kernels' mode. Dropping it restores the earlier mode and exception flags.
#[must_use]
pub struct FloatMode {
    saved: u32,
    same_thread: PhantomData<*const ()>,
}

impl FloatMode {
    /// Rounds to nearest and masks all exceptions.
    pub fn enter(flush_to_zero: bool) -> Self {
        let (saved, wanted) = (mxcsr::read(), if flush_to_zero { DEFAULT | FLUSH_TO_ZERO } else { DEFAULT });
        if saved & !STATUS != wanted {
            mxcsr::write(wanted);
        }
        Self { saved, same_thread: PhantomData }
    }
}

impl Drop for FloatMode {
    fn drop(&mut self) {
        if mxcsr::read() != self.saved {
            mxcsr::write(self.saved);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod mxcsr {
    use std::arch::asm;

    pub fn read() -> u32 {
        let mut value = 0u32;
        // SAFETY: stores four bytes to `value`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut value, options(nostack, preserves_flags)) };
        value
    }

    pub fn write(value: u32) {
        // SAFETY: no reserved bit is set, as `value` is one of this module's constants or came from `read`.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack, readonly)) };
    }
}

/// Other processors have no such register.
#[cfg(not(target_arch = "x86_64"))]
mod mxcsr {
    pub fn read() -> u32 {
        super::DEFAULT
    }

    pub fn write(_: u32) {}
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn the_callers_mode_is_replaced_and_restored() {
        const ROUND_UP: u32 = DEFAULT | 0x4000;
        let _harness = FloatMode::enter(false);
        mxcsr::write(ROUND_UP);
        let mode = FloatMode::enter(true);
        assert_eq!(mxcsr::read(), DEFAULT | FLUSH_TO_ZERO);
        drop(mode);
        assert_eq!(mxcsr::read(), ROUND_UP);
    }
}
