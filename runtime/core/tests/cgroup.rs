//! The cgroup quota bounds the threads. Making a cgroup takes privileges, so this program shows itself a mock one.

use std::ffi::{CStr, CString, c_char, c_int, c_uint};
use std::fs;
use std::sync::OnceLock;

/// Each file of the system that is mocked, and the file that stands in for it.
static MOCKS: OnceLock<[(&CStr, CString); 2]> = OnceLock::new();

/// Takes the place of the C library's function in this program.
#[unsafe(no_mangle)]
unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    // SAFETY: the caller passes a C string, as the real function requires.
    unsafe {
        let path = CStr::from_ptr(path);
        let mock = MOCKS.get().into_iter().flatten().find(|(real, _)| *real == path);
        libc::openat(libc::AT_FDCWD, mock.map_or(path, |(_, mock)| mock).as_ptr(), flags, mode)
    }
}

#[test]
fn a_quota_of_one_core_gives_one_compute_unit() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        fs::write(&path, text).unwrap();
        CString::new(path.into_os_string().into_encoded_bytes()).unwrap()
    };
    fs::create_dir(folder.path().join("mock")).unwrap();
    write("mock/cpu.cfs_quota_us", "100000\n");
    write("mock/cpu.cfs_period_us", "100000\n");
    let mount = format!("1 0 0:1 / {} rw - cgroup cgroup rw,cpu\n", folder.path().display());
    let mocks = [
        (c"/proc/self/cgroup", write("cgroup", "1:cpu:/mock\n")),
        (c"/proc/self/mountinfo", write("mounts", &mount)),
    ];
    MOCKS.set(mocks).unwrap();

    // SAFETY: this is the program's only test, so no other thread uses the environment.
    unsafe { std::env::remove_var("OXALIS_THREADS") };
    assert_eq!(oxalis_core::Device::root().compute_units(), 1);
}
