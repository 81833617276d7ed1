//! Programs: source, SPIR-V or binaries, and the state of their build for each device.
//!
//! All devices run the same code, so one call of the compiler serves every device that it names, though
//! each has its own program-scope variables. Building is synchronous, and holds no lock while the compiler runs.

mod blocks;
mod kernel;
mod launch;

use std::sync::{Arc, OnceLock};

pub(crate) use blocks::{BlockLaunch, Blocks};
pub use kernel::{Arg, ArgClass, Kernel};
pub(crate) use launch::KernelWork;
pub use launch::WorkSize;
use oxalis_driver::{Binary, BinaryKind, BuildError, BuildErrorKind, Built, Compiler, Il};
use parking_lot::Mutex;

use crate::observe::{Activity, Span};
use crate::{Code, Context, Device, Error, Result, Settings, bail, ensure};

/// How the last build for a device went; `as i32` gives its value in the C API.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(i32)]
pub enum BuildStatus {
    /// It succeeded.
    Success = 0,
    /// There has been none.
    #[default]
    None = -1,
    /// It failed.
    Error = -2,
    /// Another thread is running it.
    InProgress = -3,
}

cl_enum! {
    /// What a program's binary can be used for.
    pub enum BinaryType {
        None = 0 "CL_PROGRAM_BINARY_TYPE_NONE",
        CompiledObject = 1 "CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT",
        Library = 2 "CL_PROGRAM_BINARY_TYPE_LIBRARY",
        Executable = 4 "CL_PROGRAM_BINARY_TYPE_EXECUTABLE",
    }
}

/// The last build, compilation or link for a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BuildInfo {
    /// How it went.
    pub status: BuildStatus,
    /// Its options.
    pub options: String,
    /// Its diagnostics.
    pub log: String,
    /// What the program now holds.
    pub binary_type: BinaryType,
}

/// One of the three ways to run the compiler, and the codes it fails with.
struct Step {
    name: &'static str,
    bad_options: Code,
    failure: Code,
}

const BUILD: Step =
    Step { name: "build", bad_options: Code::InvalidBuildOptions, failure: Code::BuildProgramFailure };
const COMPILE: Step =
    Step { name: "compile", bad_options: Code::InvalidCompilerOptions, failure: Code::CompileProgramFailure };
const LINK: Step =
    Step { name: "link", bad_options: Code::InvalidLinkerOptions, failure: Code::LinkProgramFailure };

impl Step {
    fn error(&self, error: &BuildError) -> Error {
        let code = match error.kind {
            BuildErrorKind::Options => self.bad_options,
            BuildErrorKind::Program => self.failure,
            BuildErrorKind::Resources => Code::OutOfHostMemory,
        };
        Error::new(code, format!("the program does not {}:\n{}", self.name, error.log.trim_end()))
    }
}

fn compiler() -> &'static Compiler {
    static COMPILER: OnceLock<Compiler> = OnceLock::new();
    COMPILER.get_or_init(|| {
        let compiler = Compiler::new(Settings::get().compiler.clone());
        let (engine, cache) =
            (compiler.config().engine, compiler.config().cache.as_ref().map(|cache| &cache.dir));
        tracing::info!(target: "oxalis::device", ?engine, ?cache, "compiler ready");
        compiler
    })
}

/// OpenCL C source, SPIR-V or a binary, and what has been built from it. Clones refer to the same program.
#[derive(Clone)]
pub struct Program(Arc<Inner>);

by_identity!(Program);

struct Inner {
    context: Context,
    devices: Vec<Device>,
    origin: Origin,
    state: Mutex<State>,
}

enum Origin {
    Source(Vec<u8>),
    /// With the specialisation constants for the next build.
    Il(Mutex<Il>),
    /// One for each device.
    Binaries(Vec<Arc<Binary>>),
    Link,
}

struct State {
    /// One for each device.
    builds: Vec<Build>,
    /// While there are any, the program cannot be rebuilt.
    kernels: usize,
    /// Every device that a build has been asked for, with its slot.
    named: Vec<(Device, usize)>,
}

#[derive(Clone, Default)]
struct Build {
    status: BuildStatus,
    options: Arc<str>,
    log: String,
    binary: Option<Arc<Binary>>,
}

impl Build {
    fn executable(&self) -> Option<&Binary> {
        let binary = self.binary.as_deref().filter(|binary| binary.kind() == BinaryKind::Executable);
        binary.filter(|_| self.status == BuildStatus::Success)
    }
}

impl State {
    fn first_executable(&self) -> Result<&Binary> {
        let executable = self.builds.iter().find_map(Build::executable);
        executable
            .ok_or_else(|| Error::new(Code::InvalidProgramExecutable, "the program has no built executable"))
    }
}

impl Program {
    /// A program of OpenCL C source, for all of the context's devices.
    pub fn with_source(context: &Context, source: impl Into<Vec<u8>>) -> Self {
        Self::new(context, context.devices().to_vec(), Origin::Source(source.into()))
    }

    /// A program of a SPIR-V module, for all of the context's devices.
    pub fn with_il(context: &Context, module: &[u8]) -> Result<Self> {
        let il = Il::new(module)
            .map_err(|problem| Error::new(Code::InvalidValue, format!("il is not usable: {problem}")))?;
        Ok(Self::new(context, context.devices().to_vec(), Origin::Il(Mutex::new(il))))
    }

    /// The size of the module's specialisation constant with this identifier. A boolean has one byte.
    pub fn constant_size(&self, id: u32) -> Result<usize> {
        let Some(size) = self.specialisable()?.lock().constant_size(id) else {
            bail!(InvalidSpecId, "spec_id {id} is not a specialisation constant of the module")
        };
        Ok(size)
    }

    /// Sets a specialisation constant for later builds and compilations.
    pub fn specialize(&self, id: u32, value: &[u8]) -> Result<()> {
        let (size, given) = (self.constant_size(id)?, value.len());
        ensure!(given == size, InvalidValue, "spec_size is {given}, but constant {id} has {size} bytes");
        self.specialisable()?.lock().specialize(id, value);
        Ok(())
    }

    fn specialisable(&self) -> Result<&Mutex<Il>> {
        match &self.0.origin {
            Origin::Il(il) => Ok(il),
            _ => bail!(InvalidProgram, "program was not made from an intermediate language"),
        }
    }

    /// A program of the bytes that [`binary`](Self::binary) gave, in this or an earlier version of Oxalis.
    pub fn with_binaries(context: &Context, binaries: &[(Device, &[u8])]) -> Result<Self> {
        ensure!(!binaries.is_empty(), InvalidValue, "the list of binaries is empty");
        let devices: Vec<_> = binaries.iter().map(|(device, _)| device.clone()).collect();
        positions(&devices, context.devices(), "context")?;
        let binaries = binaries.iter().map(|(_, bytes)| load(bytes).map(Arc::new)).collect::<Result<_>>()?;
        Ok(Self::new(context, devices, Origin::Binaries(binaries)))
    }

    /// Checks that the bytes are an intact binary.
    pub fn check_binary(bytes: &[u8]) -> Result<()> {
        load(bytes).map(drop)
    }

    fn new(context: &Context, devices: Vec<Device>, origin: Origin) -> Self {
        let builds = (0..devices.len()).map(|slot| Build { binary: origin.binary(slot), ..Build::default() });
        let state = Mutex::new(State { builds: builds.collect(), kernels: 0, named: Vec::new() });
        Self(Arc::new(Inner { context: context.clone(), devices, origin, state }))
    }

    /// Builds an executable for the given devices, or for all of the program's if none is given.
    pub fn build(&self, devices: &[Device], options: &str) -> Result<()> {
        let slots = self.claim(devices, options)?;
        match &self.0.origin {
            Origin::Source(source) => self.run(&BUILD, &slots, options, || compiler().build(source, options)),
            Origin::Il(il) => {
                let il = il.lock().clone();
                self.run(&BUILD, &slots, options, || compiler().build_il(&il, options))
            }
            Origin::Binaries(binaries) => slots.iter().try_for_each(|&slot| {
                self.run(&BUILD, &[slot], options, || compiler().rebuild(&binaries[slot], options))
            }),
            Origin::Link => bail!(InvalidOperation, "a program that was made by linking cannot be built"),
        }
    }

    /// Compiles the source or SPIR-V into an object. `#include` finds the named `headers` before any file.
    pub fn compile(&self, devices: &[Device], options: &str, headers: &[(&str, &Program)]) -> Result<()> {
        let slots = self.claim(devices, options)?;
        if let Some(il) = self.il() {
            return self.run(&COMPILE, &slots, options, || compiler().compile_il(&il, options));
        }
        let Some(source) = self.source() else {
            bail!(InvalidOperation, "the program has no source or intermediate language to compile")
        };
        let mut texts = Vec::new();
        for &(name, header) in headers {
            ensure!(
                header.context() == self.context(),
                InvalidContext,
                "header {name:?} is of another context"
            );
            let Some(text) = header.source() else {
                bail!(InvalidOperation, "header {name:?} has no source")
            };
            texts.push((name.to_owned(), text.to_vec()));
        }
        self.run(&COMPILE, &slots, options, || compiler().compile(source, options, &texts))
    }

    /// Links objects and libraries into a new program. The inner result is the link's own: a program that did not
    /// link still has a log.
    pub fn link(
        context: &Context,
        devices: &[Device],
        options: &str,
        inputs: &[Program],
    ) -> Result<(Self, Result<()>)> {
        ensure!(!inputs.is_empty(), InvalidValue, "there are no programs to link");
        ensure!(
            inputs.iter().all(|input| input.context() == context),
            InvalidContext,
            "a program in input_programs is of another context"
        );
        positions(devices, context.devices(), "context")?;
        let devices = if devices.is_empty() { context.devices() } else { devices };
        let per_device =
            devices.iter().map(|device| link_inputs(inputs, device)).collect::<Result<Vec<_>>>()?;
        ensure!(
            per_device.iter().any(|binaries| !binaries.is_empty()),
            InvalidOperation,
            "input_programs hold no compiled object or library"
        );

        let program = Self::new(context, devices.to_vec(), Origin::Link);
        let mut outcome = Ok(());
        for (slot, binaries) in per_device.iter().enumerate().filter(|(_, binaries)| !binaries.is_empty()) {
            let binaries: Vec<&Binary> = binaries.iter().map(Arc::as_ref).collect();
            outcome =
                outcome.and(program.run(&LINK, &[slot], options, || compiler().link(&binaries, options)));
        }
        match outcome {
            Err(error) if error.code() != LINK.failure => Err(error),
            outcome => Ok((program, outcome)),
        }
    }

    /// The slots of the devices to build for. A sub-device that is not among the program's devices stands for its
    /// ancestor, unless that would replace what another device was built with.
    fn claim(&self, devices: &[Device], options: &str) -> Result<Vec<usize>> {
        let slots = positions(devices, self.devices(), "program")?;
        let devices = if devices.is_empty() { self.devices() } else { devices };
        let mut state = self.0.state.lock();
        for &slot in slots.iter().filter(|&&slot| !devices.contains(&self.devices()[slot])) {
            let build = &state.builds[slot];
            let is_shared = state.named.iter().any(|(other, at)| *at == slot && !devices.contains(other));
            ensure!(
                !is_shared || build.status != BuildStatus::Success || *build.options == *options,
                InvalidDevice,
                "a sub-device in device_list shares a build that has other options; to have its own, it must be in the context"
            );
        }
        // With kernels attached, the build is about to be refused.
        if state.kernels == 0 {
            state.named.retain(|(other, _)| !devices.contains(other));
            state.named.extend(devices.iter().cloned().zip(slots.iter().copied()));
        }
        Ok(slots)
    }

    /// Runs the compiler once, and records the outcome for the devices at `slots`.
    fn run(
        &self,
        step: &Step,
        slots: &[usize],
        options: &str,
        compile: impl FnOnce() -> Result<Built, BuildError>,
    ) -> Result<()> {
        let mut state = self.0.state.lock();
        ensure!(
            state.kernels == 0,
            InvalidOperation,
            "the program still has {} kernels attached",
            state.kernels
        );
        ensure!(
            slots.iter().all(|&slot| state.builds[slot].status != BuildStatus::InProgress),
            InvalidOperation,
            "an earlier build of the program is still in progress"
        );
        slots.iter().for_each(|&slot| state.builds[slot].status = BuildStatus::InProgress);
        drop(state);

        let span = Span::begin();
        let outcome = compile().and_then(|Built { binary, log }| {
            let others = slots.iter().skip(1).map(|_| compiler().instance(&binary));
            let instances =
                std::iter::once(Ok(binary.clone())).chain(others).collect::<Result<Vec<_>, _>>()?;
            Ok((instances, log))
        });
        span.end(Activity::Compile { context: self.context().id(), step: step.name, detail: options });
        tracing::info!(target: "oxalis::program", options, ok = outcome.is_ok(), "{}", step.name);

        let mut state = self.0.state.lock();
        for (index, &slot) in slots.iter().enumerate() {
            let (status, log, binary) = match &outcome {
                Ok((instances, log)) => (BuildStatus::Success, log, Some(instances[index].clone())),
                Err(error) => (BuildStatus::Error, &error.log, self.0.origin.binary(slot)),
            };
            state.builds[slot] = Build { status, options: options.into(), log: log.clone(), binary };
        }
        outcome.map(drop).map_err(|error| step.error(&error))
    }

    /// The context.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The devices that it can be built for.
    pub fn devices(&self) -> &[Device] {
        &self.0.devices
    }

    /// The source, if it was made from source.
    pub fn source(&self) -> Option<&[u8]> {
        match &self.0.origin {
            Origin::Source(source) => Some(source),
            _ => None,
        }
    }

    /// The module, if it was made from SPIR-V.
    pub fn il(&self) -> Option<Il> {
        match &self.0.origin {
            Origin::Il(il) => Some(il.lock().clone()),
            _ => None,
        }
    }

    /// The bytes of the variables in `global` memory that the executable for a device has; zero without one.
    pub fn global_variable_size(&self, device: &Device) -> u64 {
        self.build_for(device)
            .and_then(|build| Some(build.executable()?.global_variable_bytes()))
            .unwrap_or(0)
    }

    /// The last build, compilation or link for a device.
    pub fn build_info(&self, device: &Device) -> Result<BuildInfo> {
        let Some(build) = self.build_for(device) else {
            bail!(InvalidDevice, "device is not one of the program's")
        };
        let binary_type = build.binary.and_then(|binary| BinaryType::from_code(binary.kind() as u32));
        let binary_type = binary_type.unwrap_or(BinaryType::None);
        Ok(BuildInfo {
            status: build.status,
            options: build.options.to_string(),
            log: build.log,
            binary_type,
        })
    }

    /// The binary for a device. Its bytes stay the same until the next build.
    pub fn binary(&self, device: &Device) -> Option<Arc<[u8]>> {
        Some(self.build_for(device)?.binary?.to_bytes().into())
    }

    /// The names of the executable's kernels, in source order.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(self
            .0
            .state
            .lock()
            .first_executable()?
            .kernels()
            .iter()
            .map(|code| code.info().name.clone())
            .collect())
    }

    /// A sub-device that has had no build of its own uses its nearest ancestor's.
    fn build_for(&self, device: &Device) -> Option<Build> {
        let state = self.0.state.lock();
        let builds = || device.positions_in(self.devices()).map(|slot| &state.builds[slot]);
        builds()
            .find(|build| build.status != BuildStatus::None || build.binary.is_some())
            .or(builds().next())
            .cloned()
    }
}

impl Origin {
    fn binary(&self, slot: usize) -> Option<Arc<Binary>> {
        match self {
            Self::Binaries(binaries) => Some(binaries[slot].clone()),
            _ => None,
        }
    }
}

fn load(bytes: &[u8]) -> Result<Binary> {
    ensure!(!bytes.is_empty(), InvalidValue, "a binary is empty");
    Binary::from_bytes(bytes).map_err(|problem| Error::new(Code::InvalidBinary, problem.to_string()))
}

/// Where each `wanted` device is among those of its `owner`; all of them if none is wanted.
fn positions(wanted: &[Device], known: &[Device], owner: &str) -> Result<Vec<usize>> {
    if wanted.is_empty() {
        return Ok((0..known.len()).collect());
    }
    let positions: Option<_> = wanted.iter().map(|device| device.position_in(known)).collect();
    positions.ok_or_else(|| {
        Error::new(Code::InvalidDevice, format!("a device in device_list is not the {owner}'s"))
    })
}

/// The objects and libraries that `inputs` hold for a device: one each, or none at all.
fn link_inputs(inputs: &[Program], device: &Device) -> Result<Vec<Arc<Binary>>> {
    let mut binaries = Vec::new();
    for build in inputs.iter().filter_map(|input| input.build_for(device)) {
        ensure!(
            build.status != BuildStatus::InProgress,
            InvalidOperation,
            "an input program is still being built"
        );
        binaries.extend(build.binary.filter(|binary| binary.kind() != BinaryKind::Executable));
    }
    ensure!(
        binaries.is_empty() || binaries.len() == inputs.len(),
        InvalidOperation,
        "only some of input_programs hold a compiled object or library for the device"
    );
    Ok(binaries)
}
