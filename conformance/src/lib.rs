//! Runs OpenCL test suites against an ICD.
