//! The classes of finding, and how `OXALIS_CHECK` names them.

use std::str::FromStr;

bitflags::bitflags! {
    /// What the checker looks for.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Classes: u8 {
        /// Commands that touch the same bytes with nothing to order them.
        const DEPENDENCIES = 1 << 0;
        /// Accesses by a kernel that are out of bounds, misaligned or forbidden.
        const MEMORY = 1 << 1;
        /// Data races within a launch.
        const RACES = 1 << 2;
        /// Barriers that only part of a work-group reaches.
        const BARRIERS = 1 << 3;
        /// Reads by a kernel of memory that nothing has written.
        const UNINITIALISED = 1 << 4;
        /// Misuse of mappings, of a write's source and of handles.
        const HOST = 1 << 5;
        /// Waits that are stuck behind a user event.
        const STALLS = 1 << 6;
        /// Objects that are alive at exit. They get a note, which is not a finding.
        const LEAKS = 1 << 7;
    }
}

impl Classes {
    /// The classes that need to know which bytes each command touches.
    pub(crate) const OF_COMMANDS: Self = Self::DEPENDENCIES.union(Self::UNINITIALISED).union(Self::HOST);

    /// The classes for which kernels are compiled with checks.
    pub(crate) const OF_KERNELS: Self = Self::STALLS.union(Self::LEAKS).complement();

    pub(super) fn names(self) -> String {
        self.iter_names().map(|(name, _)| name.to_lowercase()).collect::<Vec<_>>().join(", ")
    }
}

impl FromStr for Classes {
    type Err = String;

    /// Reads a list of classes, where `1` is all and a minus takes one away: from all, if the list begins so.
    fn from_str(list: &str) -> Result<Self, String> {
        let mut classes = if list.starts_with('-') { Self::all() } else { Self::empty() };
        for word in list.split(',') {
            let name = word.strip_prefix('-').unwrap_or(word);
            let named = match name {
                "0" => Some(Self::empty()),
                "1" | "all" => Some(Self::all()),
                _ => Self::from_name(&name.to_uppercase()),
            };
            let named = named.ok_or_else(|| format!("{name:?} is not one of {}", Self::all().names()))?;
            classes.set(named, name == word);
        }
        Ok(classes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_add_and_take_away() {
        assert_eq!("memory,races".parse(), Ok(Classes::MEMORY | Classes::RACES));
        assert_eq!("-leaks,-host".parse(), Ok(Classes::all() - Classes::LEAKS - Classes::HOST));
        assert_eq!("1,-stalls".parse(), Ok(Classes::all() - Classes::STALLS));
        assert_eq!("0".parse(), Ok(Classes::empty()));
        assert!("race".parse::<Classes>().unwrap_err().contains("races"));
    }
}
