//! Internal to Oxalis: the OpenCL C front end.
