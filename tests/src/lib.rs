//! Black-box tests and benchmarks of Oxalis.
