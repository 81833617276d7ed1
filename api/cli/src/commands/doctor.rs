//! `oxalis doctor`: checks each link between a program and Oxalis, and names the remedy for a broken one.

use std::ffi::{CStr, c_void};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::ptr::null_mut;
use std::{env, fs};

use anyhow::{Result, ensure};
use libloading::Library;
use oxalis_client::sys::{CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_NAME, CL_PLATFORM_NAME, cl_platform_id};
use oxalis_client::{Argument, Context, Platform};

use crate::commands::env::{FILENAMES, VENDORS};
use crate::layout::SYSTEM_VENDORS;
use crate::library;

type GetPlatformIds = unsafe extern "C" fn(u32, *mut cl_platform_id, *mut u32) -> i32;
type GetPlatformInfo = unsafe extern "C" fn(cl_platform_id, u32, usize, *mut c_void, *mut usize) -> i32;

#[derive(Default)]
struct Findings {
    problems: usize,
}

impl Findings {
    fn problem(&mut self, what: &str, remedy: &str) {
        self.problems += 1;
        println!("  problem: {what}\n   remedy: {remedy}");
    }
}

pub fn run() -> Result<ExitCode> {
    let mut findings = Findings::default();
    check_runtime(&mut findings);
    let settings = env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"OXALIS_"));
    settings.for_each(|(name, value)| println!("  {}={}", name.display(), value.display()));
    check_registrations(&mut findings);
    check_loader(&mut findings);
    if findings.problems > 0 {
        println!("Problems found: {}", findings.problems);
        return Ok(ExitCode::FAILURE);
    }
    println!("Programs started from here can use Oxalis.");
    Ok(ExitCode::SUCCESS)
}

fn check_runtime(findings: &mut Findings) {
    println!("Runtime");
    match library::platform().and_then(run_kernel) {
        Ok(device) => println!("  ran a kernel on {device}"),
        Err(error) => findings.problem(
            &format!("a kernel did not run: {error:#}"),
            "set XDG_CACHE_HOME to a writable folder that is not mounted noexec; where executable memory is \
             forbidden, set OXALIS_ENGINE=interp",
        ),
    }
}

/// Returns a description of the device.
fn run_kernel(platform: Platform) -> Result<String> {
    let device = platform.device()?;
    let context = Context::new(&device)?;
    let source = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }";
    let mut kernel = context.build(source, "")?.kernel("twice")?;
    let mut values = [1, 2, 3, 4];
    let (queue, buffer) = (context.queue(0)?, context.buffer(&values)?);
    kernel.set_args(&[Argument::Buffer(&buffer)])?;
    queue.launch(&kernel, values.len(), &[])?;
    queue.read(&buffer, &mut values)?;
    ensure!(values == [2, 4, 6, 8], "it gave {values:?}");
    let threads: u32 = device.info(CL_DEVICE_MAX_COMPUTE_UNITS)?;
    Ok(format!("{}, threads: {threads}", device.info_text(CL_DEVICE_NAME)?))
}

fn check_registrations(findings: &mut Findings) {
    let chosen = env::var_os(VENDORS).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = chosen.as_deref().unwrap_or(Path::new(SYSTEM_VENDORS));
    println!(
        "Drivers in {}{}",
        folder.display(),
        if chosen.is_some() { " (from OCL_ICD_VENDORS)" } else { "" }
    );
    if let Some(libraries) = env::var_os(FILENAMES) {
        println!("  {FILENAMES} adds {}", libraries.display());
    }
    if chosen.is_some() && !folder.is_dir() {
        return println!(
            "  this is not a folder: ocl-icd takes an .icd file or a library here, Khronos's loader does not"
        );
    }
    let mut files: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "icd"));
    files.sort();
    if files.is_empty() {
        println!("  none");
    }
    for file in files {
        let (library, name) = (fs::read_to_string(&file).unwrap_or_default(), file.display());
        let library = library.trim();
        println!("  {name}: {library}");
        // SAFETY: the loader would open this same library in any OpenCL program. It is never closed.
        match unsafe { Library::new(library) } {
            Ok(opened) => std::mem::forget(opened),
            Err(error) => {
                findings.problem(&error.to_string(), &format!("reinstall that driver, or remove {name}"))
            }
        }
    }
}

fn check_loader(findings: &mut Findings) {
    println!("Loader");
    let platforms = match loader_platforms() {
        Ok(platforms) => platforms,
        Err(error) => {
            return findings.problem(
                &format!("there is no usable OpenCL loader: {error}"),
                "install one, such as the package ocl-icd-libopencl1 (Debian, Ubuntu) or ocl-icd (Fedora, Arch)",
            );
        }
    };
    platforms.iter().enumerate().for_each(|(index, name)| println!("  platform {index}: {name}"));
    match platforms.iter().position(|name| name == "Oxalis") {
        Some(0) => {}
        Some(_) => println!("  Oxalis is not first; `oxalis run -- PROGRAM` hides the others"),
        None if env::var_os(VENDORS).is_some() => findings.problem(
            "the loader does not offer Oxalis",
            "OCL_ICD_VENDORS hides every other driver: unset it, or replace it with `eval \"$(oxalis env)\"`",
        ),
        None => findings.problem(
            "the loader does not offer Oxalis",
            "`oxalis install` as root for everyone, `eval \"$(oxalis env)\"` for this shell, or \
             `oxalis run -- PROGRAM` for one program",
        ),
    }
}

/// Prints where the loader is, and returns the names of its platforms.
fn loader_platforms() -> Result<Vec<String>> {
    // SAFETY: this is the library that OpenCL programs link to. Its functions have the specified
    // signatures, each buffer is as large as the call is told, and the library is never closed.
    unsafe {
        let loader = Box::leak(Box::new(Library::new("libOpenCL.so.1")?));
        let list: GetPlatformIds = *loader.get(b"clGetPlatformIDs\0")?;
        let describe: GetPlatformInfo = *loader.get(b"clGetPlatformInfo\0")?;
        let mut place: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(list as *const c_void, &mut place) != 0 {
            println!("  {}", CStr::from_ptr(place.dli_fname).to_string_lossy());
        }
        // With no driver at all, the call fails and leaves the count at zero.
        let mut count = 0;
        list(0, null_mut(), &mut count);
        let mut platforms = vec![null_mut(); count as usize];
        list(count, platforms.as_mut_ptr(), null_mut());
        let name = |&platform: &cl_platform_id| {
            let mut name = [0u8; 256];
            describe(platform, CL_PLATFORM_NAME, name.len() - 1, name.as_mut_ptr().cast(), null_mut());
            CStr::from_ptr(name.as_ptr().cast()).to_string_lossy().into()
        };
        Ok(platforms.iter().map(name).collect())
    }
}
