//! The flags of memory objects and mappings, and the rules for combining them.

use crate::{Result, ensure};

bitflags::bitflags! {
    /// `cl_mem_flags`: who may access a memory object, and where its bytes come from.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MemFlags: u64 {
        /// Kernels read and write it. This is the default.
        const READ_WRITE = 1 << 0;
        /// Kernels only write it.
        const WRITE_ONLY = 1 << 1;
        /// Kernels only read it.
        const READ_ONLY = 1 << 2;
        /// Its bytes are the host's memory, not a copy.
        const USE_HOST_PTR = 1 << 3;
        /// It lives in memory that the host can reach, as every object here does.
        const ALLOC_HOST_PTR = 1 << 4;
        /// It starts as a copy of the host's memory.
        const COPY_HOST_PTR = 1 << 5;
        /// The host only writes it.
        const HOST_WRITE_ONLY = 1 << 7;
        /// The host only reads it.
        const HOST_READ_ONLY = 1 << 8;
        /// The host neither reads nor writes it.
        const HOST_NO_ACCESS = 1 << 9;
        /// One kernel both reads and writes the image. Only for asking which formats are supported.
        const KERNEL_READ_AND_WRITE = 1 << 12;
    }

    /// `cl_map_flags`: what the host will do with a mapping.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MapFlags: u64 {
        /// Read it.
        const READ = 1 << 0;
        /// Write it.
        const WRITE = 1 << 1;
        /// Overwrite all of it.
        const WRITE_INVALIDATE_REGION = 1 << 2;
    }
}

const KERNEL_ACCESS: MemFlags = MemFlags::READ_WRITE.union(MemFlags::WRITE_ONLY).union(MemFlags::READ_ONLY);
const HOST_ACCESS: MemFlags =
    MemFlags::HOST_WRITE_ONLY.union(MemFlags::HOST_READ_ONLY).union(MemFlags::HOST_NO_ACCESS);
const HOST_POINTER: MemFlags =
    MemFlags::USE_HOST_PTR.union(MemFlags::ALLOC_HOST_PTR).union(MemFlags::COPY_HOST_PTR);

impl MemFlags {
    fn check_combination(self) -> Result<()> {
        let exclusive = [
            KERNEL_ACCESS,
            HOST_ACCESS,
            Self::USE_HOST_PTR | Self::ALLOC_HOST_PTR,
            Self::USE_HOST_PTR | Self::COPY_HOST_PTR,
        ];
        for chosen in exclusive.map(|group| self & group) {
            ensure!(
                chosen.bits().count_ones() <= 1,
                InvalidValue,
                "flags {} exclude each other",
                chosen.names()
            );
        }
        ensure!(
            !self.contains(Self::KERNEL_READ_AND_WRITE),
            InvalidValue,
            "CL_MEM_KERNEL_READ_AND_WRITE is only for asking which image formats are supported"
        );
        Ok(())
    }

    /// Checks the flags of an object with storage of its own.
    pub(super) fn check(self, host: *mut u8) -> Result<()> {
        self.check_combination()?;
        match self.intersects(Self::USE_HOST_PTR | Self::COPY_HOST_PTR) {
            true => {
                ensure!(!host.is_null(), InvalidHostPtr, "host_ptr is null, but flags ask to use or copy it")
            }
            false => ensure!(
                host.is_null(),
                InvalidHostPtr,
                "host_ptr is given, but flags neither use nor copy it"
            ),
        }
        Ok(())
    }

    /// The flags of a view of `parent`, which may narrow its access and inherits what it leaves open.
    pub(super) fn inherit(self, parent: Self) -> Result<Self> {
        self.check_combination()?;
        ensure!(
            !self.intersects(HOST_POINTER),
            InvalidValue,
            "flags {} are not allowed on an object that shares another's memory",
            (self & HOST_POINTER).names()
        );
        let mut flags = parent & HOST_POINTER;
        for group in [KERNEL_ACCESS, HOST_ACCESS] {
            let (own, allowed) = (self & group, parent & group);
            ensure!(
                (own - Self::HOST_NO_ACCESS).is_empty()
                    || (allowed - Self::READ_WRITE).is_empty()
                    || own == allowed,
                InvalidValue,
                "flags ask for {}, but the parent object was created with {}",
                own.names(),
                allowed.names()
            );
            flags |= if own.is_empty() { allowed } else { own };
        }
        Ok(flags)
    }

    /// Checks that the host may do what `access` says.
    pub(crate) fn check_host_access(self, access: MapFlags) -> Result<()> {
        let mut forbidding = Self::empty();
        if access.contains(MapFlags::READ) {
            forbidding |= Self::HOST_WRITE_ONLY | Self::HOST_NO_ACCESS;
        }
        if access.writes() {
            forbidding |= Self::HOST_READ_ONLY | Self::HOST_NO_ACCESS;
        }
        ensure!(
            !self.intersects(forbidding),
            InvalidOperation,
            "the memory object was created with {}, which forbids this access by the host",
            (self & forbidding).names()
        );
        Ok(())
    }

    fn names(self) -> String {
        self.iter_names().map(|(name, _)| format!("CL_MEM_{name}")).collect::<Vec<_>>().join(" and ")
    }
}

impl MapFlags {
    pub(super) fn writes(self) -> bool {
        self.intersects(Self::WRITE | Self::WRITE_INVALIDATE_REGION)
    }

    pub(crate) fn check(self) -> Result<()> {
        ensure!(
            !self.contains(Self::WRITE_INVALIDATE_REGION) || self == Self::WRITE_INVALIDATE_REGION,
            InvalidValue,
            "CL_MAP_WRITE_INVALIDATE_REGION excludes the other map_flags"
        );
        Ok(())
    }
}
