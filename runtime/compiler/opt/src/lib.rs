//! Internal to Oxalis: the optimiser.
