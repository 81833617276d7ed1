//! Puts what a thread saw into words.

use oxalis_ir::abi::unflatten;

use super::shadow::Conflict;
use super::{Monitor, NULL_PAGE};
use crate::plan::{Action, Site, UNBOUNDED, WILD};
use crate::stamp::Stamp;
use crate::{Class, Finding};

/// What went wrong at a site.
pub enum Event {
    /// `open_bytes` is the size of the object, or 0 if its flags forbid the access.
    Fault {
        extent: usize,
        offset: i64,
        open_bytes: u64,
    },
    Unwritten {
        extent: usize,
        offset: i64,
    },
    Race {
        extent: usize,
        offset: i64,
        conflict: Conflict,
    },
    /// With where another work-item arrived instead, if that is known.
    Divergence {
        other: Option<(usize, Stamp)>,
    },
}

const SYSTEM_MEMORY_ADVICE: &str = "; to pass the host's own memory, say so with clSetKernelExecInfo";

fn verb(site: &Site) -> String {
    let action = match site.action {
        Action::Read => "read",
        Action::Update => "atomic update",
        _ => "write",
    };
    match site.bytes {
        1 => format!("{action} of 1 byte"),
        bytes => format!("{action} of {bytes} bytes"),
    }
}

impl Monitor {
    /// `near` is the number of a work-group that ran shortly before.
    pub(super) fn describe(
        &self,
        class: Class,
        site: usize,
        stamp: Stamp,
        near: u64,
        event: &Event,
    ) -> Finding {
        let site = &self.plan.sites[site];
        let name = |extent: usize| {
            let extent = &self.extents[extent];
            extent.name.as_ref().unwrap_or(&self.plan.objects[extent.object].name)
        };
        let access = |extent, offset| format!("{} at offset {offset} of {}", verb(site), name(extent));
        let (at, message) = match *event {
            Event::Fault { extent, offset, open_bytes } => (
                Some((extent, offset)),
                self.fault(site, extent, offset, open_bytes, &access(extent, offset)),
            ),
            Event::Unwritten { extent, offset } => {
                (Some((extent, offset)), format!("{}, which nothing has written", access(extent, offset)))
            }
            Event::Race { extent, offset, ref conflict } => {
                let other = self.conflict(conflict, stamp, near);
                (Some((extent, offset)), format!("{} races with {other}", access(extent, offset)))
            }
            Event::Divergence { other } => (None, self.divergence(site, other, near)),
        };
        Finding {
            class,
            kernel: self.plan.kernel.clone(),
            place: site.place.clone(),
            work_item: self.global_id(stamp, near),
            object: at.map(|(extent, _)| name(extent).clone()).unwrap_or_default(),
            offset: at.map(|(_, offset)| offset),
            message,
        }
    }

    fn fault(&self, site: &Site, index: usize, offset: i64, open_bytes: u64, access: &str) -> String {
        let extent = &self.extents[index];
        let address = extent.addresses.start.wrapping_add_signed(offset);
        let is_unbounded = index == UNBOUNDED && open_bytes == extent.size();
        let forbidden = if site.action == Action::Read { extent.unreadable } else { extent.unwritable };
        if (index == WILD || is_unbounded) && address < NULL_PAGE {
            format!("{} through a null pointer", verb(site))
        } else if index == WILD {
            format!("{} at address {address:#x}, which is in no object{}", verb(site), SYSTEM_MEMORY_ADVICE)
        } else if extent.is_argument && extent.addresses.start == 0 {
            format!("{access}, which is null")
        } else if forbidden {
            format!(
                "{access}, which is {}",
                if site.action == Action::Read { "write-only" } else { "read-only" }
            )
        } else if offset < 0 || offset as u64 + u64::from(site.bytes) > open_bytes {
            format!("out-of-bounds {access}, which has {open_bytes} bytes")
        } else {
            format!("misaligned {access}; its type needs an address that is a multiple of {}", site.align)
        }
    }

    fn conflict(&self, conflict: &Conflict, now: Stamp, near: u64) -> String {
        let (action, other) = match *conflict {
            Conflict::Write(other) => {
                (if other.has(Stamp::CAREFUL) { "an atomic update" } else { "a write" }, other)
            }
            Conflict::Read(other) => ("a read", other),
            Conflict::SomeRead => {
                return "a read by another work-item of the group; no barrier is between them".into();
            }
        };
        let place =
            other.site().map(|site| format!(" at {}", self.plan.sites[site].place)).unwrap_or_default();
        let why = if other.group() == now.group() {
            "no barrier is between them"
        } else {
            "they are in different work-groups, which nothing orders"
        };
        format!("{action}{place} by work-item {}; {why}", self.work_item(other, near))
    }

    fn divergence(&self, site: &Site, other: Option<(usize, Stamp)>, near: u64) -> String {
        let Some((other_site, other)) = other else {
            let what = if site.action == Action::Return { "the kernel's end" } else { "this barrier" };
            return format!("only part of the work-group reaches {what}");
        };
        let (other_site, other) = (&self.plan.sites[other_site], self.work_item(other, near));
        match other_site.action {
            Action::Return => format!("work-item {other} ends without reaching this barrier"),
            _ => {
                format!("work-item {other} waits at the barrier at {} instead of this one", other_site.place)
            }
        }
    }

    fn work_item(&self, stamp: Stamp, near: u64) -> String {
        let [x, y, z] = self.global_id(stamp, near);
        format!("({x}, {y}, {z})")
    }

    /// Of the work-groups that a stamp could stand for, takes the first from `near` on, or else the last before it.
    fn global_id(&self, stamp: Stamp, near: u64) -> [u64; 3] {
        let header = &self.header;
        let ahead = near + (stamp.group() + Stamp::GROUPS - 1 - near % Stamp::GROUPS) % Stamp::GROUPS;
        let exists = ahead < header.group_count.iter().product();
        let group =
            unflatten(if exists { ahead } else { ahead.saturating_sub(Stamp::GROUPS) }, header.group_count);
        let local = unflatten(stamp.local_id(), header.enqueued_local_size);
        std::array::from_fn(|axis| {
            header.global_offset[axis] + group[axis] * header.enqueued_local_size[axis] + local[axis]
        })
    }
}
