//! Internal to Oxalis: kernels to vectorised work-group functions.
