//! The thread that a compilation runs on.

use oxalis_x64::FloatMode;

use crate::BuildError;

/// Runs `work` on a thread of its own, because the caller's stack may be small. A panic becomes an error.
pub fn run<T: Send>(work: impl FnOnce() -> Result<T, BuildError> + Send) -> Result<T, BuildError> {
    let builder =
        std::thread::Builder::new().name("oxalis-compiler".into()).stack_size(oxalis_clc::STACK_BYTES);
    let work = || {
        // The thread inherits the host's rounding mode, which must not reach constant folding.
        let _mode = FloatMode::enter(false);
        work()
    };
    std::thread::scope(|scope| {
        builder.spawn_scoped(scope, work).map_err(BuildError::resources)?.join().unwrap_or_else(|panic| {
            let message =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(BuildError::program(format!("internal compiler error: {}\n", message.unwrap_or_default())))
        })
    })
}
