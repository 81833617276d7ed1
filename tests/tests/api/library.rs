//! The shared library as a loader sees it: its exports, unloading, and life beside another driver.

use crate::process::{alone, start_work};
use crate::support::*;
use client::Platform;
use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;

/// Cargo builds the library into the folder of the test's executable.
fn path() -> std::path::PathBuf {
    std::env::current_exe().unwrap().with_file_name("liboxalis.so")
}

fn open(flags: i32) -> Handle {
    let path = CString::new(path().into_os_string().into_vec()).unwrap();
    unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | flags) }
}

#[test]
fn no_entry_point_of_the_loader_is_exported() {
    let library = open(0);
    let names = [c"clIcdGetPlatformIDsKHR", c"clGetPlatformIDs", c"clGetPlatformInfo", c"clCreateBuffer"];
    let exported = names.map(|name| !unsafe { libc::dlsym(library, name.as_ptr()) }.is_null());
    assert_eq!(exported, [true, false, false, false]);
}

#[test]
fn closing_the_library_with_work_in_flight_is_harmless() {
    alone("library::closing_the_library_with_work_in_flight_is_harmless", || {
        let library = open(0);
        let entry = unsafe { libc::dlsym(library, c"clGetExtensionFunctionAddress".as_ptr()) };
        let platform =
            unsafe { Platform::linked(std::mem::transmute::<Handle, client::Entry>(entry)) }.unwrap();
        let (queue, out) = start_work(&Context::new(&platform.device().unwrap()).unwrap(), 200);
        assert_eq!(unsafe { libc::dlclose(library) }, 0);
        assert!(!open(libc::RTLD_NOLOAD).is_null());
        assert_eq!(contents::<i32>(&queue, &out)[0], 7);
    });
}

#[test]
fn handles_of_another_driver_in_the_process_are_refused() {
    let other = unsafe { Platform::load(path()) }.unwrap();
    assert_ne!(other.raw(), platform().raw());
    let (other_queue, foreign) = start_work(&Context::new(&other.device().unwrap()).unwrap(), 1);
    assert_eq!(code(queue().write(&foreign, &[1])), CL_INVALID_MEM_OBJECT);
    assert_eq!(code(queue().marker(&[&other_queue.marker(&[]).unwrap()])), CL_INVALID_EVENT_WAIT_LIST);
    assert_eq!(contents::<i32>(&other_queue, &foreign)[0], 7);
}
