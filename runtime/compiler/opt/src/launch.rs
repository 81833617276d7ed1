//! What the optimiser may assume about the launch that a kernel is compiled for.

/// Facts about a launch. The default assumes nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Launch {
    /// The local size, or 0 where it is unknown.
    pub local_size: [u16; 3],
    /// Every global id and size is below [`Launch::SMALL`].
    pub small_ids: bool,
}

impl Launch {
    /// Leaves room for small constants to be added to an id in an `int`.
    pub const SMALL: u64 = (1 << 31) - 64;
}
