//! The Oxalis OpenCL installable client driver.
