//! Memory objects: buffers, sub-buffers, images and pipes.
//!
//! Host and device share one memory. An object is a range of it, a mapping is a pointer into it, and an object
//! made with `USE_HOST_PTR` is the host's own bytes. A command keeps its objects alive until its work is done.

mod block;
mod exposed;
mod flags;
mod image;
mod mapping;
mod pipe;
mod storage;
mod svm;
mod transfer;

use std::sync::{Arc, Weak};

pub(crate) use block::Block;
pub use block::Rect;
pub(crate) use exposed::Exposed;
pub use flags::{MapFlags, MemFlags};
pub use image::{ImageDesc, ImageFormat, ImageInfo, ImageKind};
pub(crate) use mapping::MappedRegion;
pub use mapping::Mapping;
pub use pipe::PipeInfo;
pub(crate) use storage::Address;
pub(crate) use svm::SharedMemory;
pub use svm::SvmFlags;
pub(crate) use transfer::{Source, Transfer};

use crate::check::Shadow;
use crate::limits::BASE_ALIGNMENT;
use crate::shake::{self, Behaviours};
use crate::shared::Destructors;
use crate::{Context, Result, ensure, hardware};
use storage::Allocation;

/// A buffer, sub-buffer, image or pipe. Clones refer to the same object.
#[derive(Clone)]
pub struct Memory(Arc<Inner>);

by_identity!(Memory);

struct Inner {
    // First, so that the callbacks run before the bytes, the parent and the context go.
    destructors: Destructors,
    backing: Backing,
    context: Context,
    flags: MemFlags,
    data: Address,
    /// Where mappings point: the same as `data`, unless the device has a copy of its own.
    host_view: Address,
    size: usize,
    shadow: Option<Arc<Shadow>>,
    image: Option<Box<image::Image>>,
    mappings: mapping::Mappings,
}

enum Backing {
    Own(Allocation),
    Host(Address),
    /// A pipe's packets, and its books.
    Pipe(Allocation, Box<oxalis_driver::pipe::Pipe>),
    /// The device's copy, and the host's: its own memory, or an allocation.
    Separate(Allocation, Box<Backing>),
    /// An allocation of shared virtual memory.
    Svm(Allocation, SvmFlags),
    /// The host's memory, where it lies in such an allocation.
    InSvm(Memory, Address),
    View {
        parent: Memory,
        offset: usize,
    },
}

impl Backing {
    /// The storage that `flags` ask for, not yet initialised from `host`.
    fn new(flags: MemFlags, size: usize, host: *mut u8) -> Result<Self> {
        let shared = match flags.contains(MemFlags::USE_HOST_PTR) {
            true => Self::Host(Address(host)),
            false => Self::Own(Allocation::new(size)?),
        };
        Ok(match shake::has(Behaviours::SEPARATE_MEMORY) {
            true => Self::Separate(Allocation::new(size)?, Box::new(shared)),
            false => shared,
        })
    }

    fn data(&self) -> Address {
        match self {
            Self::Own(allocation)
            | Self::Svm(allocation, _)
            | Self::Separate(allocation, _)
            | Self::Pipe(allocation, _) => allocation.data,
            Self::Host(host) | Self::InSvm(_, host) => *host,
            Self::View { parent, offset } => parent.0.data.offset(*offset),
        }
    }

    fn host_view(&self) -> Address {
        match self {
            Self::Separate(_, host) => host.data(),
            Self::View { parent, offset } => parent.0.host_view.offset(*offset),
            _ => self.data(),
        }
    }
}

/// A reference that does not keep the object alive, as kernel arguments must not.
#[derive(Clone)]
pub(crate) struct WeakMemory(Weak<Inner>);

impl WeakMemory {
    pub(crate) fn upgrade(&self) -> Option<Memory> {
        self.0.upgrade().map(Memory)
    }

    fn is_dead(&self) -> bool {
        self.0.strong_count() == 0
    }
}

impl Memory {
    /// A buffer of `size` zero bytes.
    pub fn buffer(context: &Context, flags: MemFlags, size: usize) -> Result<Self> {
        // SAFETY: there is no host pointer.
        unsafe { Self::buffer_with_host(context, flags, size, std::ptr::null_mut()) }
    }

    /// A buffer that starts as a copy of `contents`.
    pub fn buffer_from(context: &Context, flags: MemFlags, contents: &[u8]) -> Result<Self> {
        let (flags, host) = (flags | MemFlags::COPY_HOST_PTR, contents.as_ptr().cast_mut());
        // SAFETY: `COPY_HOST_PTR` excludes `USE_HOST_PTR`, so the slice is only read, and only during the call.
        unsafe { Self::buffer_with_host(context, flags, contents.len(), host) }
    }

    /// A buffer that uses or copies the memory at `host`, as `flags` say; `host` is null if they say neither.
    ///
    /// # Safety
    /// `host` must be null or point to `size` bytes. With `USE_HOST_PTR` they must stay readable and writable
    /// until the buffer is destroyed, which [`on_destroy`](Self::on_destroy) reports.
    pub unsafe fn buffer_with_host(
        context: &Context,
        flags: MemFlags,
        size: usize,
        host: *mut u8,
    ) -> Result<Self> {
        let limit = hardware::max_allocation();
        flags.check(host)?;
        ensure!(
            (1..=limit).contains(&(size as u64)),
            InvalidBufferSize,
            "size is {size}, not from 1 to {limit}"
        );
        let allocation = if host.is_null() { None } else { context.allocation_at(host) };
        let room = allocation.as_ref().map_or(size, |allocation| allocation.bytes_from(host));
        ensure!(
            size <= room,
            InvalidBufferSize,
            "size is {size}, but the allocation at host_ptr has only {room} bytes"
        );
        let backing = match allocation.filter(|_| flags.contains(MemFlags::USE_HOST_PTR)) {
            Some(allocation) => Backing::InSvm(allocation, Address(host)),
            None => Backing::new(flags, size, host)?,
        };
        let buffer = Self::assemble(context, flags, backing, size, None);
        if !host.is_null() && host != buffer.as_ptr() {
            // SAFETY: the caller vouches for `host`, and the new buffer has `size` bytes of its own.
            unsafe { std::ptr::copy_nonoverlapping(host, buffer.as_ptr(), size) };
        }
        Ok(buffer)
    }

    /// A buffer that shares `size` bytes of this one, from `origin`.
    pub fn sub_buffer(&self, flags: MemFlags, origin: usize, size: usize) -> Result<Self> {
        self.expect_buffer("buffer")?;
        ensure!(self.parent().is_none(), InvalidMemObject, "buffer is itself a sub-buffer");
        let flags = flags.inherit(self.flags())?;
        ensure!(size > 0, InvalidBufferSize, "the size of a sub-buffer cannot be zero");
        self.line("buffer", origin, size)?;
        ensure!(
            origin.is_multiple_of(BASE_ALIGNMENT),
            MisalignedSubBufferOffset,
            "origin {origin} is not a multiple of {BASE_ALIGNMENT} bytes"
        );
        Ok(Self::assemble(
            self.context(),
            flags,
            Backing::View { parent: self.clone(), offset: origin },
            size,
            None,
        ))
    }

    fn assemble(
        context: &Context,
        flags: MemFlags,
        backing: Backing,
        size: usize,
        image: Option<Box<image::Image>>,
    ) -> Self {
        let (context, data, host_view) = (context.clone(), backing.data(), backing.host_view());
        let shadow = match &backing {
            Backing::View { parent, .. } | Backing::InSvm(parent, _) => parent.0.shadow.clone(),
            // Kernels may share a pipe in any order, and nothing else reaches its bytes.
            Backing::Pipe(..) => None,
            // It is written through plain pointers, which the checker does not see.
            Backing::Svm(..) => Shadow::of_object("SVM allocation", data, size, true),
            _ => {
                let initialised = flags.intersects(MemFlags::USE_HOST_PTR | MemFlags::COPY_HOST_PTR);
                Shadow::of_object(if image.is_some() { "image" } else { "buffer" }, data, size, initialised)
            }
        };
        let (destructors, mappings) = Default::default();
        Self(Arc::new(Inner {
            destructors,
            backing,
            context,
            flags,
            data,
            host_view,
            size,
            shadow,
            image,
            mappings,
        }))
    }

    /// The context.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The flags it was created with, and those it inherited.
    pub fn flags(&self) -> MemFlags {
        self.0.flags
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// The first byte, valid while the object lives.
    pub fn as_ptr(&self) -> *mut u8 {
        self.0.data.0
    }

    /// The host's memory that the object uses, or null.
    pub fn host_ptr(&self) -> *mut u8 {
        if self.flags().contains(MemFlags::USE_HOST_PTR) { self.0.host_view.0 } else { std::ptr::null_mut() }
    }

    /// The object that this sub-buffer or image was made from.
    pub fn parent(&self) -> Option<&Memory> {
        match &self.0.backing {
            Backing::View { parent, .. } => Some(parent),
            _ => None,
        }
    }

    /// The origin of a sub-buffer, and zero for other objects.
    pub fn offset(&self) -> usize {
        match self.0.backing {
            Backing::View { offset, .. } => offset,
            _ => 0,
        }
    }

    /// Calls `callback` once the object is dropped and no command needs it. Later callbacks run first.
    pub fn on_destroy(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.destructors.push(move || {
            crate::check::host_is_called();
            callback();
        });
    }

    /// What the checker knows of the object's storage.
    pub(crate) fn shadow(&self) -> Option<&Arc<Shadow>> {
        self.0.shadow.as_ref()
    }

    pub(crate) fn addresses(&self) -> std::ops::Range<usize> {
        self.as_ptr().addr()..self.as_ptr().addr() + self.size()
    }

    pub(crate) fn downgrade(&self) -> WeakMemory {
        WeakMemory(Arc::downgrade(&self.0))
    }

    /// Checks that the argument called `what` is a buffer.
    pub(crate) fn expect_buffer(&self, what: &str) -> Result<()> {
        ensure!(self.0.image.is_none(), InvalidMemObject, "{what} is an image, not a buffer");
        ensure!(self.pipe_info().is_none(), InvalidMemObject, "{what} is a pipe, not a buffer");
        Ok(())
    }

    /// Checks a range of this buffer, which the caller knows as `what`.
    pub(crate) fn line(&self, what: &str, offset: usize, size: usize) -> Result<Block> {
        self.expect_buffer(what)?;
        ensure!(
            offset.saturating_add(size) <= self.size(),
            InvalidValue,
            "{size} bytes at offset {offset} do not fit in {what}, which has {}",
            self.size()
        );
        Ok(Block::line(self.0.data.offset(offset), size))
    }

    /// Checks a rectangular region of this buffer, which the caller knows as `what`.
    pub(crate) fn rect(&self, what: &str, rect: Rect, region: [usize; 3]) -> Result<Block> {
        self.expect_buffer(what)?;
        Block::rect(what, self.0.data, self.size(), rect, region)
    }

    /// Whether both are the same object or views of it.
    pub(crate) fn shares_storage_with(&self, other: &Self) -> bool {
        self.root() == other.root()
    }

    /// The object that owns the storage.
    fn root(&self) -> &Self {
        let mut root = self;
        while let Backing::View { parent, .. } | Backing::InSvm(parent, _) = &root.0.backing {
            root = parent;
        }
        root
    }
}
