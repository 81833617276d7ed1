//! Turns Rust functions into C entry points.
//!
//! An entry point is written with typed parameters and a `Result`. The generated `extern "C"`
//! function converts its arguments in order (see [`Parameter`](super::parameter::Parameter)), runs
//! the body where no panic can escape, and reports a failure once, to the log and to the context.

use super::{Code, Error, Handle, Result};
use opencl_sys::CL_SUCCESS;
use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

/// What the body of an entry point can give.
pub trait Output {
    /// The pointer to return, if any, and whether the call succeeded.
    fn split(self) -> (Handle, Result<()>);
}

impl Output for () {
    fn split(self) -> (Handle, Result<()>) {
        (null_mut(), Ok(()))
    }
}

impl Output for Handle {
    fn split(self) -> (Handle, Result<()>) {
        (self, Ok(()))
    }
}

/// An object that is returned even if the call failed.
pub struct Attempt(pub Handle, pub Result<()>);

impl Output for Attempt {
    fn split(self) -> (Handle, Result<()>) {
        (self.0, self.1)
    }
}

/// Runs the body of the entry point `name`, and gives its pointer and its code.
///
/// `handles` are the call's handle arguments, through which a failure finds its context.
#[inline]
pub fn guard<T: Output, const N: usize>(
    name: &'static str,
    handles: impl FnOnce() -> [Handle; N],
    body: impl FnOnce() -> Result<T>,
) -> (Handle, i32) {
    let result = catch_unwind(AssertUnwindSafe(|| {
        tracing::trace!(target: "oxalis::api", "{name}");
        body()
    }));
    let result = result.unwrap_or_else(|panic| Err(internal_error(&*panic)));
    let (pointer, outcome) = result.map_or_else(|error| (null_mut(), Err(error)), T::split);
    (pointer, outcome.map_or_else(|error| report(name, &error, &handles()), |()| CL_SUCCESS))
}

fn internal_error(panic: &(dyn Any + Send)) -> Error {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    Error::new(Code::OutOfResources, format!("internal error: {}", message.unwrap_or("a panic")))
}

#[cold]
fn report(name: &str, error: &Error, handles: &[Handle]) -> i32 {
    let (code, message) = (error.code() as i32, format!("{name}: {error}"));
    let _ = catch_unwind(|| {
        oxalis_core::init();
        tracing::warn!(target: "oxalis::api", "{message}");
        if super::handle::met_stale_handle() {
            oxalis_core::check::stale_handle(name, error.message());
        }
        // A callback whose own call fails would otherwise be called again, without end.
        thread_local!(static IN_CALLBACK: Cell<bool> = const { Cell::new(false) });
        if let Some(context) = handles.iter().find_map(|&handle| crate::context::owner_of(handle))
            && !IN_CALLBACK.replace(true)
        {
            context.notify(&message);
            IN_CALLBACK.set(false);
        }
    });
    code
}

/// Defines entry points.
///
/// `Result<()>` becomes a `cl_int`; any other result is a pointer and adds `errcode_ret`. A few
/// parameter types stand for the run of C parameters that the specification always puts together.
macro_rules! entry_points {
    ($($(#[$meta:meta])* fn $name:ident($($parameters:tt)*) -> Result<$output:tt> $body:block)*) => {$(
        entry_points!(@next [$(#[$meta])* $name $output $body] [] [] $($parameters)*,);
    )*};

    (@next $head:tt [$($c:tt)*] [$($typed:tt)*] $name:ident: Reply, $($rest:tt)*) => {
        entry_points!(@next $head [$($c)* size: usize, value: $crate::boundary::Handle, size_ret: *mut usize,]
            [$($typed)* $name: Reply = (size, value, size_ret),] $($rest)*);
    };
    (@next $head:tt [$($c:tt)*] [$($typed:tt)*] $name:ident: Listing<$item:ty>, $($rest:tt)*) => {
        entry_points!(@next $head [$($c)* room: u32, items: *mut $item, count_ret: *mut u32,]
            [$($typed)* $name: Listing<$item> = (room, items, count_ret),] $($rest)*);
    };
    (@next $head:tt [$($c:tt)*] [$($typed:tt)*] $name:ident: List, $($rest:tt)*) => {
        entry_points!(@next $head [$($c)* count: u32, items: *const $crate::boundary::Handle,]
            [$($typed)* $name: List = (count, items),] $($rest)*);
    };
    (@next $head:tt [$($c:tt)*] [$($typed:tt)*] $name:ident: Events, $($rest:tt)*) => {
        entry_points!(@next $head
            [$($c)* count: u32, list: *const opencl_sys::cl_event, event: *mut opencl_sys::cl_event,]
            [$($typed)* $name: Events = (count, list, event),] $($rest)*);
    };
    (@next $head:tt [$($c:tt)*] [$($typed:tt)*] $name:ident: Destination, $($rest:tt)*) => {
        entry_points!(@next $head
            [$($c)* buffer: $crate::boundary::Handle, queue: $crate::boundary::Handle, properties: *const u64,]
            [$($typed)* $name: Destination = (buffer, queue, properties),] $($rest)*);
    };
    (@next $head:tt [$($c:tt)*] [$($typed:tt)*] $name:ident: SyncPoints, $($rest:tt)*) => {
        entry_points!(@next $head
            [$($c)* count: u32, list: *const u32, point: *mut u32, mutable: *mut $crate::boundary::Handle,]
            [$($typed)* $name: SyncPoints = (count, list, point, mutable),] $($rest)*);
    };
    (@next $head:tt [$($c:tt)*] [$($typed:tt)*] $name:ident: $type:ty, $($rest:tt)*) => {
        entry_points!(@next $head [$($c)* raw: <$type as $crate::boundary::parameter::Parameter>::Raw,]
            [$($typed)* $name: $type = raw,] $($rest)*);
    };

    (@next [$(#[$meta:meta])* $name:ident () $body:block] [$($c:tt)*] $typed:tt $(,)?) => {
        $(#[$meta])*
        pub unsafe extern "C" fn $name($($c)*) -> i32 {
            entry_points!(@guard $name () $body $typed).1
        }
    };
    (@next [$(#[$meta:meta])* $name:ident $output:ident $body:block] [$($c:tt)*] $typed:tt $(,)?) => {
        $(#[$meta])*
        pub unsafe extern "C" fn $name($($c)* errcode_ret: *mut i32) -> $crate::boundary::Handle {
            let (pointer, code) = entry_points!(@guard $name $output $body $typed);
            // SAFETY: the application passes NULL or room for a code.
            unsafe { $crate::boundary::Out::new(errcode_ret) }.set(code);
            pointer
        }
    };

    (@guard $entry:ident $output:tt $body:block [$($name:ident: $type:ty = $raw:expr,)*]) => {
        $crate::boundary::entry::guard(
            stringify!($entry),
            // SAFETY: the application passes what the specification demands of each argument.
            || [$(unsafe { <$type as $crate::boundary::parameter::Parameter>::handle($raw) }),*],
            || -> Result<$output> {
                // SAFETY: as above.
                $(let $name = unsafe {
                    <$type as $crate::boundary::parameter::Parameter>::convert($raw, stringify!($name))
                }?;)*
                $body
            },
        )
    };
}
pub(crate) use entry_points;
