//! Errors: a `CL_*` code and a sentence that names the argument and the rule it broke.

use std::borrow::Cow;
use std::fmt;

/// The result of any fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refused or failed call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Error {
    code: Code,
    message: Cow<'static, str>,
}

impl Error {
    /// An error whose `message` says which rule was broken.
    #[cold]
    pub fn new(code: Code, message: impl Into<Cow<'static, str>>) -> Self {
        Self { code, message: message.into() }
    }

    /// The code that the C API returns.
    pub fn code(&self) -> Code {
        self.code
    }

    /// The sentence, without the code.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// Returns an [`Error`] with the given [`Code`] and formatted sentence.
#[macro_export]
macro_rules! bail {
    ($code:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::Code::$code, format!($($message)+)).into())
    };
}

/// Returns an [`Error`] with the given [`Code`] and formatted sentence unless the rule holds.
#[macro_export]
macro_rules! ensure {
    ($rule:expr, $code:ident, $($message:tt)+) => {
        if !$rule {
            $crate::bail!($code, $($message)+);
        }
    };
}

macro_rules! codes {
    ($($variant:ident = $value:literal $name:literal,)*) => {
        /// An OpenCL error code; `code as i32` is its value in the C API.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(i32)]
        pub enum Code {
            $(#[doc = concat!("`", $name, "`")] $variant = $value,)*
        }

        impl Code {
            /// The name in the C API.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

codes! {
    DeviceNotFound = -1 "CL_DEVICE_NOT_FOUND",
    DeviceNotAvailable = -2 "CL_DEVICE_NOT_AVAILABLE",
    CompilerNotAvailable = -3 "CL_COMPILER_NOT_AVAILABLE",
    MemObjectAllocationFailure = -4 "CL_MEM_OBJECT_ALLOCATION_FAILURE",
    OutOfResources = -5 "CL_OUT_OF_RESOURCES",
    OutOfHostMemory = -6 "CL_OUT_OF_HOST_MEMORY",
    ProfilingInfoNotAvailable = -7 "CL_PROFILING_INFO_NOT_AVAILABLE",
    MemCopyOverlap = -8 "CL_MEM_COPY_OVERLAP",
    ImageFormatMismatch = -9 "CL_IMAGE_FORMAT_MISMATCH",
    ImageFormatNotSupported = -10 "CL_IMAGE_FORMAT_NOT_SUPPORTED",
    BuildProgramFailure = -11 "CL_BUILD_PROGRAM_FAILURE",
    MapFailure = -12 "CL_MAP_FAILURE",
    MisalignedSubBufferOffset = -13 "CL_MISALIGNED_SUB_BUFFER_OFFSET",
    ExecStatusErrorForEventsInWaitList = -14 "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
    CompileProgramFailure = -15 "CL_COMPILE_PROGRAM_FAILURE",
    LinkerNotAvailable = -16 "CL_LINKER_NOT_AVAILABLE",
    LinkProgramFailure = -17 "CL_LINK_PROGRAM_FAILURE",
    DevicePartitionFailed = -18 "CL_DEVICE_PARTITION_FAILED",
    KernelArgInfoNotAvailable = -19 "CL_KERNEL_ARG_INFO_NOT_AVAILABLE",
    InvalidValue = -30 "CL_INVALID_VALUE",
    InvalidDeviceType = -31 "CL_INVALID_DEVICE_TYPE",
    InvalidPlatform = -32 "CL_INVALID_PLATFORM",
    InvalidDevice = -33 "CL_INVALID_DEVICE",
    InvalidContext = -34 "CL_INVALID_CONTEXT",
    InvalidQueueProperties = -35 "CL_INVALID_QUEUE_PROPERTIES",
    InvalidCommandQueue = -36 "CL_INVALID_COMMAND_QUEUE",
    InvalidHostPtr = -37 "CL_INVALID_HOST_PTR",
    InvalidMemObject = -38 "CL_INVALID_MEM_OBJECT",
    InvalidImageFormatDescriptor = -39 "CL_INVALID_IMAGE_FORMAT_DESCRIPTOR",
    InvalidImageSize = -40 "CL_INVALID_IMAGE_SIZE",
    InvalidSampler = -41 "CL_INVALID_SAMPLER",
    InvalidBinary = -42 "CL_INVALID_BINARY",
    InvalidBuildOptions = -43 "CL_INVALID_BUILD_OPTIONS",
    InvalidProgram = -44 "CL_INVALID_PROGRAM",
    InvalidProgramExecutable = -45 "CL_INVALID_PROGRAM_EXECUTABLE",
    InvalidKernelName = -46 "CL_INVALID_KERNEL_NAME",
    InvalidKernelDefinition = -47 "CL_INVALID_KERNEL_DEFINITION",
    InvalidKernel = -48 "CL_INVALID_KERNEL",
    InvalidArgIndex = -49 "CL_INVALID_ARG_INDEX",
    InvalidArgValue = -50 "CL_INVALID_ARG_VALUE",
    InvalidArgSize = -51 "CL_INVALID_ARG_SIZE",
    InvalidKernelArgs = -52 "CL_INVALID_KERNEL_ARGS",
    InvalidWorkDimension = -53 "CL_INVALID_WORK_DIMENSION",
    InvalidWorkGroupSize = -54 "CL_INVALID_WORK_GROUP_SIZE",
    InvalidWorkItemSize = -55 "CL_INVALID_WORK_ITEM_SIZE",
    InvalidGlobalOffset = -56 "CL_INVALID_GLOBAL_OFFSET",
    InvalidEventWaitList = -57 "CL_INVALID_EVENT_WAIT_LIST",
    InvalidEvent = -58 "CL_INVALID_EVENT",
    InvalidOperation = -59 "CL_INVALID_OPERATION",
    InvalidGlObject = -60 "CL_INVALID_GL_OBJECT",
    InvalidBufferSize = -61 "CL_INVALID_BUFFER_SIZE",
    InvalidMipLevel = -62 "CL_INVALID_MIP_LEVEL",
    InvalidGlobalWorkSize = -63 "CL_INVALID_GLOBAL_WORK_SIZE",
    InvalidProperty = -64 "CL_INVALID_PROPERTY",
    InvalidImageDescriptor = -65 "CL_INVALID_IMAGE_DESCRIPTOR",
    InvalidCompilerOptions = -66 "CL_INVALID_COMPILER_OPTIONS",
    InvalidLinkerOptions = -67 "CL_INVALID_LINKER_OPTIONS",
    InvalidDevicePartitionCount = -68 "CL_INVALID_DEVICE_PARTITION_COUNT",
    InvalidPipeSize = -69 "CL_INVALID_PIPE_SIZE",
    InvalidDeviceQueue = -70 "CL_INVALID_DEVICE_QUEUE",
    InvalidSpecId = -71 "CL_INVALID_SPEC_ID",
    MaxSizeRestrictionExceeded = -72 "CL_MAX_SIZE_RESTRICTION_EXCEEDED",
    PlatformNotFoundKhr = -1001 "CL_PLATFORM_NOT_FOUND_KHR",
    InvalidCommandBufferKhr = -1138 "CL_INVALID_COMMAND_BUFFER_KHR",
    InvalidSyncPointWaitListKhr = -1139 "CL_INVALID_SYNC_POINT_WAIT_LIST_KHR",
    InvalidMutableCommandKhr = -1141 "CL_INVALID_MUTABLE_COMMAND_KHR",
}
