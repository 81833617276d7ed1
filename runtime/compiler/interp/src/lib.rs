//! Internal to Oxalis: the IR interpreter.
