//! Internal to Oxalis: the x86-64 back end.
