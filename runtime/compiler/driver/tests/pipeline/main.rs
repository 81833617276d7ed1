//! The pipeline from source to results, through the driver's own API.

mod binaries;
mod cache;
mod checks;
mod linking;
mod variants;

use oxalis_driver::{Argument, Binary, Compiler, Config, NdRange};

fn compiler() -> Compiler {
    Compiler::new(Config::default())
}

/// Runs the kernel named `name`, whose one argument is a `global int *`, over `N` work-items.
fn run<const N: usize>(binary: &Binary, name: &str) -> [i32; N] {
    let kernel = binary.kernels().iter().find(|kernel| kernel.info().name == name).expect("no such kernel");
    let mut out = [0; N];
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [N, 1, 1], local: None };
    let launch = kernel.prepare(&range, 1, [Argument::Buffer(out.as_mut_ptr().cast(), 4 * N)]).unwrap();
    // SAFETY: the kernels of these tests write one element per work-item.
    unsafe { launch.run(0..launch.groups()) }.unwrap();
    out
}
