//! Internal to Oxalis: the compiler pipeline, and the only compiler crate that the runtime sees.
