//! One thread's part in a launch: its local memory, and the hooks that the kernel calls.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use oxalis_ir::Space;
use oxalis_ir::abi::{Header, SUB_GROUP_SIZE, unflatten};

use super::Monitor;
use super::describe::Event;
use super::shadow::{self, Conflict};
use crate::Class;
use crate::plan::{Action, Context, Hook, Record, Site, UNBOUNDED, WILD};
use crate::stamp::Stamp;

struct Thread<'m> {
    monitor: &'m Monitor,
    /// The address of this thread's local memory.
    local: u64,
    local_cells: Box<[shadow::Cell]>,
    /// The address of the first record.
    records: Cell<u64>,
    /// The first arrival of the latest epoch, and how many work-items have arrived in it.
    meeting: RefCell<Option<(usize, Stamp, u64)>>,
    diverged: Cell<u64>,
    /// The number of the first work-group being run, to undo the wrapping in stamps.
    first_group: u64,
    /// The work-items in the work-group being run, if the kernel has barriers.
    group_size: Cell<u64>,
    /// The latest work-group to pass an acquiring site, as in a stamp. What it does next may be properly ordered.
    acquired: Cell<u64>,
    repeats: Cell<u64>,
}

/// Makes a hook of a method that takes five words.
macro_rules! hook {
    ($thread:expr, |$this:ident, $($arg:pat_param),*| $body:expr) => {{
        unsafe extern "C" fn entry(hook: u64, a: u64, b: u64, c: u64, d: u64, e: u64) -> u64 {
            // SAFETY: the kernel passes the address of this hook, whose thread outlives the run.
            let $this = unsafe { &*(*(hook as *const Hook)).thread.cast::<Thread<'_>>() };
            let [$($arg),*] = [a, b, c, d, e];
            $body
        }
        Hook { entry, thread: std::ptr::from_ref($thread).cast() }
    }};
}

impl Monitor {
    /// Has `run` run some work-groups, giving it the kernel's last argument. `local` is this thread's local
    /// memory. Returns none if memory for its shadow is short.
    pub fn attend(
        &self,
        groups: Range<u64>,
        local: *mut u8,
        mut run: impl FnMut(Range<u64>, u64),
    ) -> Option<()> {
        let local_bytes =
            self.extents.iter().filter(|extent| extent.is_local).map(|extent| extent.addresses.end).max();
        let watches_local = self.plan.checks.races || self.plan.checks.uninitialised;
        let local_granules =
            local_bytes.filter(|_| watches_local).unwrap_or(0).div_ceil(1 << self.local_shift);
        let has_barriers = self.plan.sites.iter().any(|site| site.action == Action::Barrier);
        // A stamp tells only so many work-groups apart, so the local shadow is renewed after that many.
        for first in groups.clone().step_by(Stamp::GROUPS as usize) {
            let thread = Thread {
                monitor: self,
                local: local as u64,
                local_cells: shadow::zeroed(local_granules as usize)?,
                records: Cell::new(0),
                meeting: RefCell::new(None),
                diverged: Cell::new(0),
                first_group: first,
                group_size: Cell::new(0),
                acquired: Cell::new(0),
                repeats: Cell::new(0),
            };
            let table = thread.table();
            let batch = first..groups.end.min(first + Stamp::GROUPS);
            if has_barriers {
                for group in batch {
                    thread.group_size.set(self.group_size(group));
                    run(group..group + 1, table.as_ptr() as u64);
                    thread.end_meeting();
                    thread.diverged.set(0);
                }
            } else {
                run(batch, table.as_ptr() as u64);
            }
            self.repeats.fetch_add(thread.repeats.get(), Relaxed);
        }
        Some(())
    }

    fn group_size(&self, group: u64) -> u64 {
        let Header { global_size, enqueued_local_size: full, group_count, .. } = self.header;
        let id = unflatten(group, group_count);
        (0..3).map(|axis| full[axis].min(global_size[axis] - id[axis] * full[axis])).product()
    }

    /// Whether a sub-group barrier may be between two accesses. Their order is not recorded, so it is assumed.
    fn may_be_ordered(&self, conflict: &Conflict, now: Stamp) -> bool {
        self.plan.has_sub_group_barriers
            && match *conflict {
                Conflict::Write(other) | Conflict::Read(other) => {
                    other.group() == now.group() && self.sub_group(other) == self.sub_group(now)
                }
                Conflict::SomeRead => true,
            }
    }

    /// In a launch that is not uniform a stamp does not tell, so the whole work-group counts as one.
    fn sub_group(&self, stamp: Stamp) -> u64 {
        let is_uniform = (1..3).all(|axis| self.header.enqueued_local_size[axis] == 1)
            || self.header.box_groups == self.header.group_count;
        if is_uniform { stamp.local_id() / SUB_GROUP_SIZE as u64 } else { 0 }
    }
}

impl Thread<'_> {
    /// A [`Context`] and the records, as words.
    fn table(&self) -> Vec<u64> {
        let context = Context {
            find: hook!(self, |thread, address, _, _, _, _| thread.record_at(address)),
            fault: hook!(self, |thread, site, stamp, extent, offset, size| {
                thread.fault(site as usize, Stamp(stamp), extent as usize, offset as i64, size);
                0
            }),
            access: hook!(self, |thread, site, stamp, extent, offset, digest| {
                let bytes = thread.monitor.plan.sites[site as usize].bytes;
                thread.access(
                    site as usize,
                    Stamp(stamp),
                    extent as usize,
                    offset..offset + u64::from(bytes),
                    digest,
                );
                0
            }),
            arrive: hook!(self, |thread, site, stamp, _, _, _| {
                thread.arrive(site as usize, Stamp(stamp));
                0
            }),
            diverged: self.diverged.as_ptr(),
        };
        let records = self.monitor.extents.iter().enumerate().map(|(index, extent)| Record {
            base: self.addresses(index).start,
            readable: if extent.unreadable { 0 } else { extent.size() },
            writable: if extent.unwritable { 0 } else { extent.size() },
            object: index as u64,
            seen: extent
                .region
                .map_or(0, |region| self.monitor.regions[region].seen_at(extent.addresses.start)),
        });
        // SAFETY: both structs consist of whole words.
        let mut table =
            unsafe { std::mem::transmute::<Context, [u64; size_of::<Context>() / 8]>(context) }.to_vec();
        // SAFETY: likewise.
        table.extend(records.flat_map(|record| unsafe {
            std::mem::transmute::<Record, [u64; size_of::<Record>() / 8]>(record)
        }));
        self.records.set(table.as_ptr() as u64 + size_of::<Context>() as u64);
        table
    }

    fn addresses(&self, extent: usize) -> Range<u64> {
        let extent = &self.monitor.extents[extent];
        let base = if extent.is_local { self.local } else { 0 };
        base + extent.addresses.start..base + extent.addresses.end
    }

    /// The extent that holds an address or, failing that, ends at it. Of overlapping ones, the most permissive.
    /// Where the kernel can reach other memory too, an extent's end may as well be the start of that.
    fn extent_at(&self, address: u64) -> usize {
        let extents = &self.monitor.extents;
        let candidates = (UNBOUNDED + 1..extents.len()).filter(|&index| {
            let range = self.addresses(index);
            let is_shared = self.monitor.plan.objects[extents[index].object].space != Space::Private;
            is_shared && (range.contains(&address) || address == range.end && !self.monitor.is_open)
        });
        let rank = |&index: &usize| {
            (address != self.addresses(index).end, !extents[index].unwritable, extents[index].size())
        };
        candidates.max_by_key(rank).unwrap_or(if self.monitor.is_open { UNBOUNDED } else { WILD })
    }

    fn record_at(&self, address: u64) -> u64 {
        self.records.get() + (self.extent_at(address) * size_of::<Record>()) as u64
    }

    #[cold]
    fn report(&self, class: Class, site: usize, stamp: Stamp, event: Event) {
        if self.monitor.is_new(site, class) {
            (self.monitor.sink)(self.monitor.describe(class, site, stamp, self.first_group, &event));
        } else {
            self.repeats.set(self.repeats.get() + 1);
        }
    }

    fn fault(&self, site: usize, stamp: Stamp, extent: usize, offset: i64, open_bytes: u64) {
        if self.monitor.plan.checks.memory {
            self.monitor.failed.store(true, Relaxed);
            self.report(Class::Memory, site, stamp, Event::Fault { extent, offset, open_bytes });
        }
    }

    #[inline]
    fn access(&self, index: usize, stamp: Stamp, extent: usize, offsets: Range<u64>, digest: u64) {
        let monitor = self.monitor;
        let (site, at) = (&monitor.plan.sites[index], &monitor.extents[extent]);
        let has_acquired = self.acquired.get() == stamp.group();
        if site.acquires {
            self.acquired.set(stamp.group());
        }
        let addresses = at.addresses.start + offsets.start..at.addresses.start + offsets.end;
        let (cells, is_unwritten) = if let Some(region) = at.region {
            let region = &monitor.regions[region];
            let granules = region.granules(addresses);
            let is_unwritten = site.reads
                && region.initialised.as_ref().is_some_and(|before| {
                    ![before, &region.written, &region.atomically_written]
                        .iter()
                        .any(|set| set.meets(granules.clone()))
                });
            let (read, written) = match site.is_careful() {
                true => (&region.atomically_read, &region.atomically_written),
                false => (&region.read, &region.written),
            };
            if site.reads {
                read.insert(granules.clone());
            }
            if site.action != Action::Read {
                written.insert(granules.clone());
            }
            (region.cells.get(granules), is_unwritten)
        } else if at.is_local {
            let shift = monitor.local_shift;
            let cells =
                self.local_cells.get((addresses.start >> shift) as usize..(addresses.end >> shift) as usize);
            let is_unwritten = site.reads
                && monitor.plan.checks.uninitialised
                && cells.is_some_and(|cells| !cells.iter().any(|cell| cell.was_written_by_group(stamp)));
            (cells, is_unwritten)
        } else {
            return;
        };

        let offset = offsets.start as i64;
        if is_unwritten {
            self.report(Class::Uninitialised, index, stamp, Event::Unwritten { extent, offset });
        }
        let conflict = cells.and_then(|cells| touch(cells, site, stamp.at(index), digest, at.is_local));
        if let Some(conflict) = conflict.filter(|conflict| {
            monitor.plan.checks.races && !has_acquired && !monitor.may_be_ordered(conflict, stamp)
        }) {
            self.report(Class::Race, index, stamp, Event::Race { extent, offset, conflict });
        }
    }

    /// Every work-item must arrive at one site in each epoch.
    fn arrive(&self, site: usize, stamp: Stamp) {
        let sites = &self.monitor.plan.sites;
        let mut meeting = self.meeting.borrow_mut();
        let (first_site, first_stamp, count) = meeting.get_or_insert((site, stamp, 0));
        let both_return = sites[site].action == Action::Return && sites[*first_site].action == Action::Return;
        if *first_site != site && !both_return {
            let mut pair = [(*first_site, *first_stamp), (site, stamp)];
            pair.sort_by_key(|&(site, _)| sites[site].action == Action::Return);
            self.diverge(pair[0], Some(pair[1]));
        } else if first_stamp.epoch() != stamp.epoch() {
            self.diverge((*first_site, *first_stamp), None);
        }
        *count += 1;
        if *count == self.group_size.get() {
            *meeting = None;
        }
    }

    /// Work-items that miss a barrier may never arrive anywhere.
    fn end_meeting(&self) {
        if let Some((site, stamp, _)) = self.meeting.take() {
            self.diverge((site, stamp), None);
        }
    }

    fn diverge(&self, (site, stamp): (usize, Stamp), other: Option<(usize, Stamp)>) {
        if self.diverged.replace(1) == 0 {
            self.monitor.failed.store(true, Relaxed);
            self.report(Class::Barrier, site, stamp, Event::Divergence { other });
        }
    }
}

/// Records an access in its cells, and returns the first conflict.
#[inline]
fn touch(cells: &[shadow::Cell], site: &Site, stamp: Stamp, digest: u64, is_local: bool) -> Option<Conflict> {
    let now = Stamp(stamp.0 | if site.is_careful() { Stamp::CAREFUL } else { 0 });
    cells.iter().fold(None, |first, cell| {
        first.or(if site.action == Action::Read {
            cell.read(now, is_local)
        } else {
            cell.write(now, digest, is_local)
        })
    })
}
