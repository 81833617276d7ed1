//! How answers reach the application: the value of a `clGet*Info` query, or a list of objects.

use super::parameter::parameters;
use super::{Handle, Out, Result, bail, ensure};
use opencl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, cl_name_version};
use std::ffi::CString;

/// `param_value_size`, `param_value` and `param_value_size_ret`.
pub struct Reply {
    room: usize,
    value: Handle,
    size_ret: Out<usize>,
}

/// A capacity, an array of that many items and a place for the number of items there are.
pub struct Listing<T> {
    room: u32,
    items: *mut T,
    count_ret: Out<u32>,
    name: &'static str,
}

parameters! {
    [] Reply: (usize, Handle, *mut usize) => |(room, value, size_ret), _| {
        // SAFETY: the application passes NULL or room for a size.
        Ok(Self { room, value, size_ret: unsafe { Out::new(size_ret) } })
    };
    [T] Listing<T>: (u32, *mut T, *mut u32) => |(room, items, count_ret), name| {
        // SAFETY: the application passes NULL or room for a count.
        Ok(Self { room, items, count_ret: unsafe { Out::new(count_ret) }, name })
    };
}

impl Reply {
    /// States the size of the answer, and gives its place if the application wants the value.
    fn reserve(self, size: usize) -> Result<Option<Handle>> {
        let (wanted, room) = (!self.value.is_null(), self.room);
        ensure!(
            !wanted || size <= room,
            InvalidValue,
            "param_value_size is {room}, but the answer needs {size}"
        );
        self.size_ret.set(size);
        Ok(wanted.then_some(self.value))
    }

    /// How many items the application has room for, if it wants the value.
    pub fn room_for<T>(&self) -> Option<usize> {
        (!self.value.is_null()).then(|| self.room / size_of::<T>())
    }

    pub fn list<T: Copy>(self, items: &[T]) -> Result<()> {
        if let Some(place) = self.reserve(size_of_val(items))? {
            // SAFETY: `reserve` found room for that many bytes.
            unsafe { place.copy_from_nonoverlapping(items.as_ptr().cast(), size_of_val(items)) };
        }
        Ok(())
    }

    /// Answers with one value, whose Rust type must be that of the specification's table.
    pub fn value<T: Copy>(self, value: T) -> Result<()> {
        self.list(&[value])
    }

    pub fn uint(self, value: u32) -> Result<()> {
        self.value(value)
    }

    pub fn ulong(self, value: u64) -> Result<()> {
        self.value(value)
    }

    pub fn size(self, value: usize) -> Result<()> {
        self.value(value)
    }

    pub fn handle(self, value: Handle) -> Result<()> {
        self.value(value)
    }

    pub fn boolean(self, value: bool) -> Result<()> {
        self.uint(value.into())
    }

    pub fn text(self, text: impl AsRef<[u8]>) -> Result<()> {
        self.list(&[text.as_ref(), &[0]].concat())
    }

    /// Answers with an array of pointers to strings.
    pub fn strings(self, strings: &'static [CString]) -> Result<()> {
        self.list(&strings.iter().map(|string| string.as_ptr()).collect::<Vec<_>>())
    }

    /// Answers with an array of `cl_name_version`.
    pub fn versions(self, names: &[&str], version_of: fn(&str) -> u32) -> Result<()> {
        self.list(&names.iter().map(|name| name_version(name, version_of(name))).collect::<Vec<_>>())
    }

    /// Answers through an array of pointers: each blob goes where the application's pointer, if any, says.
    pub fn scatter(self, blobs: impl ExactSizeIterator<Item: AsRef<[u8]>>) -> Result<()> {
        let Some(targets) = self.reserve(blobs.len() * size_of::<*mut u8>())? else { return Ok(()) };
        for (index, blob) in blobs.enumerate() {
            // SAFETY: the array has a pointer for each blob, NULL or with room for the size that it was told.
            unsafe {
                let target = targets.cast::<*mut u8>().add(index).read_unaligned();
                if !target.is_null() {
                    target.copy_from_nonoverlapping(blob.as_ref().as_ptr(), blob.as_ref().len());
                }
            }
        }
        Ok(())
    }

    pub fn unknown(self, param_name: u32) -> Result<()> {
        bail!(InvalidValue, "param_name {param_name:#x} is not a query of this object")
    }
}

impl<T> Listing<T> {
    /// Refuses an array without room.
    pub fn check_room(&self) -> Result<()> {
        let has_room = self.room != 0 || self.items.is_null();
        ensure!(has_room, InvalidValue, "num_entries must not be zero when {} is not NULL", self.name);
        Ok(())
    }

    /// Also refuses a call that asks for neither the items nor their number.
    pub fn check_wanted(&self) -> Result<()> {
        let wanted = !self.items.is_null() || self.count_ret.wanted();
        ensure!(wanted, InvalidValue, "{} and the place for their number are both NULL", self.name);
        self.check_room()
    }

    /// States the number of items, and draws as many of them as there is room for.
    pub fn fill(self, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
        self.count_ret.set(items.len() as u32);
        let room = if self.items.is_null() { 0 } else { self.room as usize };
        for (index, item) in items.take(room).enumerate() {
            // SAFETY: the array has room for `room` items.
            unsafe { self.items.add(index).write_unaligned(item) };
        }
        Ok(())
    }

    /// As [`Self::fill`], for an array that must take every item.
    pub fn fill_all(self, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
        let (room, count) = (self.room as usize, items.len());
        let fits = self.items.is_null() || count <= room;
        ensure!(fits, InvalidValue, "{} has room for {room} of {count} objects", self.name);
        self.fill(items)
    }
}

pub fn name_version(text: &str, version: u32) -> cl_name_version {
    let mut name = [0; CL_NAME_VERSION_MAX_NAME_SIZE];
    name[..text.len()].copy_from_slice(text.as_bytes());
    cl_name_version { version, name }
}
