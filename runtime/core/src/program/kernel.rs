//! Kernel objects: a kernel of a built program, and the arguments for its next launch.

use std::sync::Arc;

use oxalis_driver::image::channel_order;
use oxalis_driver::{Access, ArgKind, KernelArg, KernelInfo};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Blocks, Program};
use crate::memory::{Address, WeakMemory};
use crate::observe::KernelLabel;
use crate::{Code, Device, DeviceQueue, Error, ImageKind, MemFlags, Memory, Result, Sampler, bail, ensure};

/// The value of a kernel argument.
#[derive(Clone, Copy, Debug)]
pub enum Arg<'a> {
    /// The bytes of a scalar, vector or struct.
    Value(&'a [u8]),
    /// This many bytes of local memory for each work-group.
    Local(usize),
    /// A buffer or image, or a null pointer. The kernel does not keep it alive; a launch does.
    Memory(Option<&'a Memory>),
    /// An address in shared virtual memory, which is any of the host's, for a `global` or `constant` pointer.
    Pointer(*mut u8),
    /// A sampler.
    Sampler(&'a Sampler),
    /// An on-device queue. It must still exist when a launch is enqueued, which can then use it to the end.
    Queue(&'a DeviceQueue),
}

/// Which variant of [`Arg`] a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgClass {
    /// [`Arg::Value`]
    Value,
    /// [`Arg::Local`]
    Local,
    /// [`Arg::Memory`], or for a pointer also [`Arg::Pointer`]
    Memory,
    /// [`Arg::Sampler`]
    Sampler,
    /// [`Arg::Queue`]
    Queue,
}

/// An argument as a kernel object keeps it.
#[derive(Clone)]
pub(super) enum Bound {
    Unset,
    Value(SmallVec<[u8; 32]>),
    Local(usize),
    Memory(WeakMemory),
    Pointer(Address),
    Null,
    Sampler(u32),
}

/// A kernel as it was built for one device.
#[derive(Clone)]
pub(super) struct Compiled {
    pub(super) code: Arc<oxalis_driver::Kernel>,
    pub(super) label: Arc<KernelLabel>,
    /// Present if the kernel may enqueue.
    pub(super) blocks: Option<Arc<Blocks>>,
}

/// A kernel and its arguments. Clones refer to the same object; [`duplicate`](Self::duplicate) makes another.
///
/// ```
/// # use oxalis_core::*;
/// # let context = Context::new(&[Device::root()])?;
/// # let queue = Queue::new(&context, &Device::root(), QueueProperties::empty())?;
/// let program = Program::with_source(&context, "kernel void count(global uchar *p) { p[get_global_id(0)] = get_global_id(0); }");
/// program.build(&[], "")?;
/// let kernel = Kernel::new(&program, "count")?;
/// let buffer = Memory::buffer(&context, MemFlags::WRITE_ONLY, 4)?;
/// kernel.set_arg(0, Arg::Memory(Some(&buffer)))?;
/// // SAFETY: each of the four work-items writes its own byte of the buffer.
/// unsafe { queue.enqueue().kernel(&kernel, &WorkSize::new([4])) }?;
///
/// let mut bytes = [0; 4];
/// queue.enqueue().read(&buffer, 0, &mut bytes)?;
/// assert_eq!(bytes, [0, 1, 2, 3]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Kernel(pub(super) Arc<Inner>);

by_identity!(Kernel);

pub(super) struct Inner {
    program: Program,
    /// One for each of the program's devices that has an executable. All have the same parameters.
    pub(super) compiled: Vec<Option<Compiled>>,
    pub(super) args: Mutex<Vec<Bound>>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.program.0.state.lock().kernels -= 1;
    }
}

impl Kernel {
    /// The kernel of this name in a built program.
    pub fn new(program: &Program, name: &str) -> Result<Self> {
        let mut state = program.0.state.lock();
        state.first_executable()?;
        let compiled: Vec<_> = (state.builds.iter())
            .map(|build| {
                let binary = build.executable()?;
                let code = binary.kernels().iter().find(|code| code.info().name == name)?.clone();
                let label = Arc::new(KernelLabel { name: name.into(), options: build.options.clone() });
                let blocks = code.info().enqueues.then(|| Arc::new(Blocks::of(binary, &build.options)));
                Some(Compiled { code, label, blocks })
            })
            .collect();
        let parameters: Vec<_> =
            compiled.iter().flatten().map(|one| &one.code.info().signature.args).collect();
        ensure!(!parameters.is_empty(), InvalidKernelName, "the program has no kernel named {name:?}");
        let same_types = |a: &[KernelArg], b: &[KernelArg]| {
            a.iter().map(|arg| (arg.kind, &arg.type_name)).eq(b.iter().map(|arg| (arg.kind, &arg.type_name)))
        };
        ensure!(
            parameters.len() == state.builds.iter().filter_map(super::Build::executable).count()
                && parameters.iter().all(|other| same_types(other, parameters[0])),
            InvalidKernelDefinition,
            "kernel {name:?} does not have the same parameters on every device"
        );
        let args = Mutex::new(vec![Bound::Unset; parameters[0].len()]);
        state.kernels += 1;
        Ok(Self(Arc::new(Inner { program: program.clone(), compiled, args })))
    }

    /// Every kernel that a built program defines alike for all its devices.
    pub fn all(program: &Program) -> Result<Vec<Self>> {
        Ok(program.kernel_names()?.iter().filter_map(|name| Self::new(program, name).ok()).collect())
    }

    /// Another kernel object, which starts with the same arguments.
    pub fn duplicate(&self) -> Self {
        let args = Mutex::new(self.0.args.lock().clone());
        self.program().0.state.lock().kernels += 1;
        Self(Arc::new(Inner { program: self.program().clone(), compiled: self.0.compiled.clone(), args }))
    }

    /// The program.
    pub fn program(&self) -> &Program {
        &self.0.program
    }

    /// The name, parameters and attributes.
    pub fn info(&self) -> &KernelInfo {
        self.0.compiled.iter().flatten().next().expect("`new` found the kernel for a device").code.info()
    }

    /// The same with the sizes of its build for `device`, if it has one: other options may have given other sizes.
    pub fn info_on(&self, device: &Device) -> &KernelInfo {
        self.compiled_for(device).map_or(self.info(), |compiled| compiled.code.info())
    }

    /// The local memory of a work-group on `device`, with the arguments as they are set now.
    pub fn local_memory_size(&self, device: &Device) -> u64 {
        local_bytes(self.info_on(device), &self.0.args.lock())
    }

    /// Whether every argument has been set.
    pub fn has_all_args(&self) -> bool {
        !self.0.args.lock().iter().any(|arg| matches!(arg, Bound::Unset))
    }

    /// What kind of argument the parameter at `index` takes.
    pub fn arg_class(&self, index: usize) -> Result<ArgClass> {
        Ok(match self.parameter(index)?.kind {
            ArgKind::Value { .. } | ArgKind::Aggregate { .. } => ArgClass::Value,
            ArgKind::Global | ArgKind::Constant | ArgKind::Image(_) | ArgKind::Pipe(_) => ArgClass::Memory,
            ArgKind::Local => ArgClass::Local,
            ArgKind::Sampler => ArgClass::Sampler,
            ArgKind::Queue => ArgClass::Queue,
        })
    }

    /// Sets an argument for the launches that are enqueued from now on.
    pub fn set_arg(&self, index: usize, arg: Arg<'_>) -> Result<()> {
        let parameter = self.parameter(index)?;
        let bound = self.bind(parameter, arg).map_err(|(code, rule)| {
            let (kernel, KernelArg { name, type_name, .. }) = (&self.info().name, parameter);
            Error::new(code, format!("argument {index} of kernel {kernel}, {type_name} {name}, {rule}"))
        })?;
        self.0.args.lock()[index] = bound;
        Ok(())
    }

    fn parameter(&self, index: usize) -> Result<&KernelArg> {
        let KernelInfo { name, signature, .. } = self.info();
        match signature.args.get(index) {
            Some(parameter) => Ok(parameter),
            None => bail!(
                InvalidArgIndex,
                "arg_index is {index}, but {name} has {} parameters",
                signature.args.len()
            ),
        }
    }

    fn bind(&self, parameter: &KernelArg, arg: Arg<'_>) -> Result<Bound, (Code, String)> {
        let refuse = |code, rule: &str| Err((code, rule.to_owned()));
        let context = match arg {
            Arg::Memory(memory) => memory.map(Memory::context),
            Arg::Sampler(sampler) => Some(sampler.context()),
            Arg::Queue(queue) => Some(queue.context()),
            _ => None,
        };
        if context.is_some_and(|context| context != self.program().context()) {
            return refuse(Code::InvalidContext, "is given an object of another context");
        }
        match (parameter.kind, arg) {
            (ArgKind::Value { size } | ArgKind::Aggregate { size, .. }, Arg::Value(bytes)) => {
                if bytes.len() != size as usize {
                    return refuse(Code::InvalidArgSize, &format!("has {size} bytes, not {}", bytes.len()));
                }
                Ok(Bound::Value(SmallVec::from_slice(bytes)))
            }
            (ArgKind::Local, Arg::Local(size)) => Ok(Bound::Local(size)),
            (ArgKind::Pipe(_), Arg::Memory(Some(pipe))) if pipe.pipe_info().is_some() => {
                Ok(Bound::Memory(pipe.downgrade()))
            }
            (ArgKind::Pipe(_), _) => refuse(Code::InvalidMemObject, "needs a pipe"),
            (_, Arg::Memory(Some(pipe))) if pipe.pipe_info().is_some() => {
                refuse(Code::InvalidMemObject, "cannot take a pipe")
            }
            (ArgKind::Global | ArgKind::Constant, Arg::Memory(None)) => Ok(Bound::Null),
            (ArgKind::Global | ArgKind::Constant, Arg::Pointer(pointer)) => {
                self.program().context().declare_svm_use();
                Ok(if pointer.is_null() { Bound::Null } else { Bound::Pointer(Address(pointer)) })
            }
            (_, Arg::Pointer(_)) => refuse(Code::InvalidArgValue, "is not a global or constant pointer"),
            (ArgKind::Global | ArgKind::Constant, Arg::Memory(Some(buffer))) => match buffer.image_info() {
                None => Ok(Bound::Memory(buffer.downgrade())),
                Some(_) => refuse(Code::InvalidMemObject, "needs a buffer, not an image"),
            },
            (ArgKind::Image(access), Arg::Memory(Some(image))) if fits(image, &parameter.type_name) => {
                let forbidding = match access {
                    Access::ReadOnly => MemFlags::WRITE_ONLY,
                    Access::WriteOnly => MemFlags::READ_ONLY,
                    Access::ReadWrite => MemFlags::WRITE_ONLY | MemFlags::READ_ONLY,
                };
                if image.flags().intersects(forbidding) {
                    return refuse(Code::InvalidArgValue, "needs an access that the image's flags forbid");
                }
                Ok(Bound::Memory(image.downgrade()))
            }
            (ArgKind::Image(_), _) => refuse(Code::InvalidMemObject, "needs an image of its type"),
            (ArgKind::Sampler, Arg::Sampler(sampler)) => Ok(Bound::Sampler(sampler.bits())),
            (ArgKind::Queue, Arg::Queue(queue)) => {
                Ok(Bound::Value(SmallVec::from_slice(&queue.id().to_ne_bytes())))
            }
            _ => refuse(Code::InvalidArgValue, "is given the wrong kind of value"),
        }
    }
}

/// Whether `memory` is an image, and not plainly of another type than a parameter's, which a typedef may hide.
fn fits(memory: &Memory, type_name: &str) -> bool {
    const TYPES: [(&str, ImageKind); 8] = [
        ("image1d_t", ImageKind::Image1D),
        ("image1d_buffer_t", ImageKind::Image1DBuffer),
        ("image1d_array_t", ImageKind::Image1DArray),
        ("image2d_t", ImageKind::Image2D),
        ("image2d_array_t", ImageKind::Image2DArray),
        ("image2d_depth_t", ImageKind::Image2D),
        ("image2d_array_depth_t", ImageKind::Image2DArray),
        ("image3d_t", ImageKind::Image3D),
    ];
    let declared = TYPES.iter().find(|(name, _)| *name == type_name);
    memory.image_info().is_some_and(|info| {
        let has_order = |name: &str| !name.ends_with("depth_t") || info.format.order == channel_order::DEPTH;
        declared.is_none_or(|(name, kind)| *kind == info.desc.kind && has_order(name))
    })
}

/// The local memory that a kernel declares and that its arguments ask for.
pub(super) fn local_bytes(info: &KernelInfo, args: &[Bound]) -> u64 {
    args.iter().fold(info.local_bytes, |total, arg| match arg {
        Bound::Local(size) => total.saturating_add(*size as u64),
        _ => total,
    })
}
