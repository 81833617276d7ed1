//! Watches one launch of an instrumented kernel.

mod describe;
mod region;
mod shadow;
mod thread;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use oxalis_host::image::Descriptor;
use oxalis_ir::Space;
use oxalis_ir::abi::Header;
use region::{Region, merge};

use crate::plan::{Action, FIRST_ARGUMENT, Plan, UNBOUNDED};
use crate::{Class, Finding};

/// Addresses below this count as null.
const NULL_PAGE: u64 = 4096;

/// What a kernel argument was bound to.
#[derive(Clone, Copy, Debug)]
pub enum Bound {
    /// A value, which points to nothing.
    Value,
    /// A pipe, a queue, or a pointer into memory of unknown extent.
    Opaque,
    /// An address and a size. An aggregate is bounded by its type, so it counts as a value.
    Buffer(u64, u64),
    /// An offset in local memory and a size.
    Local(u64, u64),
    /// The address of a descriptor, and a copy of it.
    Image(u64, Descriptor),
}

/// What the runtime knows about a buffer or image argument.
#[derive(Clone, Debug)]
pub struct Watched {
    /// The argument's index.
    pub arg: usize,
    /// Whether kernels may read it.
    pub readable: bool,
    /// Whether kernels may write it.
    pub writable: bool,
    /// The offsets that have been written.
    pub initialised: Vec<Range<usize>>,
}

/// The memory besides its arguments that a launch may reach.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// Whether pointers in memory may lead to the host's.
    pub shares_memory: bool,
    /// The names and addresses of buffers that a block may have captured pointers into.
    pub inherited: Vec<(String, Range<u64>)>,
}

/// The offsets of an argument that a launch touched, sorted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// The argument's index.
    pub arg: usize,
    /// What plain accesses read.
    pub read: Vec<Range<usize>>,
    /// What plain accesses wrote.
    pub written: Vec<Range<usize>>,
    /// What atomic and volatile accesses read.
    pub atomically_read: Vec<Range<usize>>,
    /// What atomic accesses wrote.
    pub atomically_written: Vec<Range<usize>>,
}

/// What a launch came to.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Some of the kernel did not run: an access was stopped, or a work-group diverged at a barrier.
    pub failed: bool,
    /// How many occurrences were folded into the findings.
    pub repeats: u64,
    /// One per buffer and image argument, if accesses were tracked.
    pub footprints: Vec<Footprint>,
    /// The kernel has an atomic on global memory, by which it may tell another kernel to go on.
    pub signals: bool,
    /// The kernel branches on such an atomic or has a volatile read, as `atomic_load` is, and so may wait for another.
    pub acquires: bool,
}

/// Where an object is during this launch.
#[derive(Clone, Default)]
struct Extent {
    /// For a local object, offsets in local memory.
    addresses: Range<u64>,
    /// The plan's object that names it.
    object: usize,
    /// The name of an inherited buffer, which the plan does not have.
    name: Option<String>,
    is_local: bool,
    unreadable: bool,
    unwritable: bool,
    is_pixels: bool,
    /// Whether it is an argument's memory, rather than a variable or descriptor.
    is_argument: bool,
    /// Whether its accesses are recorded: an argument's memory, or a global variable.
    is_tracked: bool,
    region: Option<usize>,
}

impl Extent {
    fn size(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }
}

/// The state of the checks during one launch, shared by the threads that run it.
pub struct Monitor {
    plan: Arc<Plan>,
    header: Header,
    /// Whether the kernel may reach memory outside the extents.
    is_open: bool,
    /// The plan's objects, the pixels of the images, then the inherited buffers.
    extents: Vec<Extent>,
    regions: Vec<Region>,
    /// The logarithm of the granule of local memory.
    local_shift: u32,
    /// For each site, a bit per class that has been reported.
    reported: Vec<AtomicU8>,
    repeats: AtomicU64,
    failed: AtomicBool,
    sink: Box<dyn Fn(Finding) + Send + Sync>,
}

impl Monitor {
    /// A monitor that gives each finding to `sink` at once, or none if memory for the shadows is short.
    pub fn new(
        plan: Arc<Plan>,
        header: Header,
        args: &[Bound],
        watched: &[Watched],
        Surroundings { shares_memory, inherited }: Surroundings,
        sink: Box<dyn Fn(Finding) + Send + Sync>,
    ) -> Option<Self> {
        let mut monitor = Self {
            extents: extents(&plan, &header, args, watched),
            is_open: shares_memory
                || plan.inherits_pointers
                || args.iter().any(|arg| matches!(arg, Bound::Opaque)),
            regions: Vec::new(),
            local_shift: granule_shift(&plan, |space| matches!(space, Space::Local | Space::Generic)),
            reported: plan.sites.iter().map(|_| AtomicU8::new(0)).collect(),
            repeats: AtomicU64::new(0),
            failed: AtomicBool::new(false),
            plan,
            header,
            sink,
        };
        let inherited = inherited.into_iter().map(|(name, addresses)| Extent {
            addresses,
            name: Some(name),
            is_tracked: true,
            ..Extent::default()
        });
        monitor.extents.extend(inherited);
        if monitor.plan.checks.tracks_accesses() {
            monitor.add_regions(watched)?;
        }
        Some(monitor)
    }

    fn add_regions(&mut self, watched: &[Watched]) -> Option<()> {
        let shift = granule_shift(&self.plan, |space| {
            matches!(space, Space::Global | Space::Constant | Space::Generic)
        });
        let arguments = self.extents.iter().filter(|extent| extent.is_tracked);
        for addresses in merge(arguments.map(|extent| extent.addresses.clone()).collect(), false) {
            let (mut initialised, mut written) = (Vec::new(), false);
            let inside =
                |extent: &&mut Extent| extent.is_tracked && addresses.contains(&extent.addresses.start);
            for extent in self.extents.iter_mut().filter(inside) {
                extent.region = Some(self.regions.len());
                written |=
                    !extent.unwritable && (self.plan.objects[extent.object].written || extent.is_pixels);
                let address = |offset: usize| extent.addresses.start + (offset as u64).min(extent.size());
                match watched.iter().find(|watched| FIRST_ARGUMENT + watched.arg == extent.object) {
                    Some(known) => {
                        initialised.extend(known.initialised.iter().map(|r| address(r.start)..address(r.end)))
                    }
                    None => initialised.push(extent.addresses.clone()),
                }
            }
            let initialised = self.plan.checks.uninitialised.then(|| merge(initialised, true));
            self.regions.push(Region::new(
                addresses,
                shift,
                written && self.plan.checks.races,
                self.header.global_size.iter().product(),
                initialised.as_deref(),
            )?);
        }
        Some(())
    }

    /// What the launch came to. Call it once every work-group has run.
    pub fn finish(&self) -> Outcome {
        self.regions.iter().for_each(Region::collect_seen);
        let footprint = |extent: &Extent| {
            let region = &self.regions[extent.region?];
            let [read, written, atomically_read, atomically_written] =
                [&region.read, &region.written, &region.atomically_read, &region.atomically_written]
                    .map(|set| region.offsets(set, extent.addresses.clone()));
            Some(Footprint {
                arg: extent.object - FIRST_ARGUMENT,
                read,
                written,
                atomically_read,
                atomically_written,
            })
        };
        let footprints =
            self.extents.iter().filter(|extent| extent.is_argument).filter_map(footprint).collect();
        let global_sites =
            || self.plan.sites.iter().filter(|site| matches!(site.space, Space::Global | Space::Generic));
        Outcome {
            failed: self.failed.load(Relaxed),
            repeats: self.repeats.load(Relaxed),
            footprints,
            signals: global_sites().any(|site| site.action == Action::Update),
            acquires: global_sites()
                .any(|site| site.acquires || site.is_careful() && site.action == Action::Read),
        }
    }

    /// Whether this is the first occurrence of a class at a site.
    fn is_new(&self, site: usize, class: Class) -> bool {
        let (word, bit) = (&self.reported[site], 1 << class as u8);
        word.load(Relaxed) & bit == 0 && word.fetch_or(bit, Relaxed) & bit == 0
    }
}

fn extents(plan: &Plan, header: &Header, args: &[Bound], watched: &[Watched]) -> Vec<Extent> {
    let mut pixels = Vec::new();
    let mut extents: Vec<_> = (plan.objects.iter().enumerate())
        .map(|(index, object)| {
            let plain = Extent { object: index, is_local: object.space == Space::Local, ..Extent::default() };
            let arg = index.checked_sub(FIRST_ARGUMENT);
            let flags = watched.iter().find(|watched| Some(watched.arg) == arg);
            let argument = |addresses| Extent {
                addresses,
                is_argument: true,
                is_tracked: true,
                unreadable: flags.is_some_and(|flags| !flags.readable),
                unwritable: flags.is_some_and(|flags| !flags.writable),
                ..plain.clone()
            };
            match (object.variable, arg.and_then(|arg| args.get(arg))) {
                (Some((offset, size)), _) | (_, Some(&Bound::Local(offset, size))) if plain.is_local => {
                    Extent { addresses: offset..offset + size, ..plain }
                }
                (Some((offset, size)), _) => {
                    let start = header.data + offset;
                    let is_global = object.space == Space::Global;
                    Extent {
                        addresses: start..start + size,
                        unwritable: !is_global,
                        is_tracked: is_global,
                        ..plain
                    }
                }
                (_, Some(&Bound::Buffer(start, size))) => argument(start..start + size),
                (_, Some(&Bound::Image(at, image))) => {
                    let pixel_bytes = image.format.element_size() as u64;
                    let [width, height, depth] = image.size.map(u64::from);
                    let size = (depth - 1) * image.slice_pitch
                        + (height - 1) * image.row_pitch
                        + width * pixel_bytes;
                    pixels.push(Extent {
                        is_pixels: true,
                        ..argument(image.data as u64..image.data as u64 + size)
                    });
                    Extent { addresses: at..at + size_of::<Descriptor>() as u64, ..plain }
                }
                _ if index == UNBOUNDED || arg.is_some() => Extent { addresses: NULL_PAGE..1 << 62, ..plain },
                _ => plain,
            }
        })
        .collect();
    extents.append(&mut pixels);
    extents
}

/// The logarithm of the largest granule that no access to some spaces splits.
fn granule_shift(plan: &Plan, includes: impl Fn(Space) -> bool) -> u32 {
    let sites = plan.sites.iter().filter(|site| includes(site.space));
    sites.map(|site| (site.bytes | site.align | 16).trailing_zeros()).min().unwrap_or(4)
}
