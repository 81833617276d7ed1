//! Who made an access, and when, in one word.
//!
//! From the low bits up: the local id (12 bits), the work-group plus 1 (22), the site (14), two flags, and the
//! *epoch* (14), which counts the barriers that the work-item has passed. Zero means no access.

/// An access, or a work-item at some moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(pub u64);

impl Stamp {
    pub const GROUP_SHIFT: u64 = 12;
    /// Work-groups whose numbers differ by a multiple of this look alike, so races between them go unseen.
    pub const GROUPS: u64 = (1 << 22) - 1;
    const SITE_SHIFT: u64 = 34;
    /// Stands for this site and all later ones.
    const LAST_SITE: u64 = (1 << 14) - 1;
    /// The access was atomic, or a volatile read.
    pub const CAREFUL: u64 = 1 << 48;
    /// Another work-item of the group read the same bytes in the same epoch.
    pub const SHARED: u64 = 1 << 49;
    pub const EPOCH_SHIFT: u64 = 50;
    /// Stands for this epoch and all later ones, so races after it go unseen.
    pub const LAST_EPOCH: u64 = (1 << 14) - 1;

    pub fn at(self, site: usize) -> Self {
        Self(self.0 | (site as u64).min(Self::LAST_SITE) << Self::SITE_SHIFT)
    }

    pub fn site(self) -> Option<usize> {
        Some(self.0 >> Self::SITE_SHIFT & Self::LAST_SITE)
            .filter(|&site| site != Self::LAST_SITE)
            .map(|site| site as usize)
    }

    pub fn local_id(self) -> u64 {
        self.0 & ((1 << Self::GROUP_SHIFT) - 1)
    }

    /// The work-group's number modulo [`Self::GROUPS`], plus 1.
    pub fn group(self) -> u64 {
        self.0 >> Self::GROUP_SHIFT & Self::GROUPS
    }

    pub fn epoch(self) -> u64 {
        self.0 >> Self::EPOCH_SHIFT
    }

    pub fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    /// Whether both are in one work-group, between the same two barriers.
    pub fn is_beside(self, other: Self) -> bool {
        self.group() == other.group() && self.epoch() == other.epoch() && self.epoch() != Self::LAST_EPOCH
    }

    /// Whether nothing orders this access and that of `now`.
    pub fn is_concurrent_with(self, now: Self) -> bool {
        self.0 != 0 && self.group() != now.group() || self.is_beside(now) && self.local_id() != now.local_id()
    }
}
