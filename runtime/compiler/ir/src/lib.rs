//! Internal to Oxalis: the SSA intermediate representation.
