//! Internal to Oxalis: the OpenCL C built-in library.
