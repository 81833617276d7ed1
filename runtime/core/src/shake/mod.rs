//! `OXALIS_SHAKE`: runs a program in ways that are unusual, but that the specification allows.
//!
//! A seed picks the behaviours and every choice within them. Under every seed, commands run as late as possible
//! and in shuffled order (see `stage`), and new memory holds junk.

mod groups;
pub(crate) mod stage;

use std::sync::OnceLock;
use std::time::Duration;

bitflags::bitflags! {
    /// The behaviours that each seed has with even odds, so that one cannot mask what another would show.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Behaviours: u64 {
        /// A command stays `CL_QUEUED` until its queue is flushed or waited on.
        const HOLD_UNTIL_FLUSH = 1 << 0;
        /// A kernel's work-groups run one at a time, in shuffled order.
        const SHUFFLED_GROUPS = 1 << 1;
        /// Callbacks come [`CALLBACK_DELAY`] late.
        const LATE_CALLBACKS = 1 << 2;
        /// The device has its own copy of every object, which only mapping and unmapping reconcile with the host's.
        const SEPARATE_MEMORY = 1 << 3;
    }
}

pub(crate) const CALLBACK_DELAY: Duration = Duration::from_millis(20);

static SEED: OnceLock<u64> = OnceLock::new();

pub(crate) fn start(seed: u64) {
    SEED.get_or_init(|| seed);
    tracing::info!(target: "oxalis::shake", seed, behaviours = ?behaviours(), "shaking");
}

#[inline]
pub(crate) fn is_on() -> bool {
    SEED.get().is_some()
}

/// A random number that depends only on the seed and on `key`. It is a step of the SplitMix generator.
#[inline]
fn random(key: u64) -> Option<u64> {
    let mix = |x: u64| {
        let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ x >> 31
    };
    SEED.get().map(|&seed| mix(mix(seed) ^ key))
}

#[inline]
fn behaviours() -> Behaviours {
    // No event has the id zero, so this key is free.
    Behaviours::from_bits_truncate(random(0).unwrap_or(0))
}

#[inline]
pub(crate) fn has(behaviour: Behaviours) -> bool {
    behaviours().contains(behaviour)
}

/// The byte, never zero, that new memory is filled with.
pub(crate) fn junk() -> Option<u8> {
    random(u64::MAX).map(|bits| bits as u8 | 0x41)
}
