//! The fixed limits of the device.

/// The most work-items in a work-group, in total and along each dimension.
pub const MAX_WORK_GROUP_SIZE: usize = oxalis_driver::MAX_WORK_GROUP_SIZE;
/// Local memory per work-group.
pub const LOCAL_MEMORY_BYTES: usize = 512 << 10;
/// The reported size limit of a `constant` buffer. Constant memory is ordinary memory, so larger ones work too.
pub const CONSTANT_BUFFER_BYTES: usize = 4 << 20;
/// The most `constant` arguments of a kernel.
pub const MAX_CONSTANT_ARGS: usize = 256;
/// The reported size limit of a kernel's arguments together.
pub const MAX_PARAMETER_BYTES: usize = 4096;
/// The alignment of every buffer, and of a sub-buffer's origin: the size of `long16`.
pub const BASE_ALIGNMENT: usize = 128;
/// The largest width or height of a 1D or 2D image.
pub const IMAGE_2D_MAX: usize = 16384;
/// The largest width, height or depth of a 3D image.
pub const IMAGE_3D_MAX: usize = 2048;
/// The most pixels in an image made from a buffer.
pub const IMAGE_BUFFER_MAX: usize = 1 << 24;
/// The most layers in an image array.
pub const IMAGE_ARRAY_MAX: usize = 2048;
/// The most image arguments of a kernel, for each kind of access.
pub const MAX_IMAGE_ARGS: usize = 128;
/// The most samplers in a kernel.
pub const MAX_SAMPLERS: usize = 128;
/// The reported size of the `printf` buffer.
pub const PRINTF_BUFFER_BYTES: usize = 16 << 20;
/// The work-items in a sub-group. A work-group's last one may have fewer.
pub const SUB_GROUP_SIZE: usize = oxalis_driver::SUB_GROUP_SIZE as usize;
/// The reported size limit of a program-scope variable. Only their total is limited, and to more.
pub const MAX_GLOBAL_VARIABLE_BYTES: usize = 64 << 20;
/// The most pipe arguments of a kernel.
pub const MAX_PIPE_ARGS: usize = 128;
/// The most reservations that a work-item holds on one pipe.
pub const PIPE_MAX_ACTIVE_RESERVATIONS: usize = 1 << 16;
/// The largest packet of a pipe.
pub const PIPE_MAX_PACKET_BYTES: usize = 64 << 10;
/// The size of an on-device queue for which none is given.
pub const DEVICE_QUEUE_PREFERRED_BYTES: usize = 16 << 20;
/// The largest on-device queue.
pub const DEVICE_QUEUE_MAX_BYTES: usize = 256 << 20;
/// The most on-device queues of a context.
pub const MAX_DEVICE_QUEUES: usize = 16;
/// The most events that a kernel and its descendants have not released.
pub const MAX_DEVICE_EVENTS: usize = 1 << 16;
