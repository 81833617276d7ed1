//! The types that entry points take, and how each is made from its C argument.
//!
//! Values that borrow the application's memory are valid for the call only, and are never stored.

use super::handle::Object;
use super::{Code, Error, Handle, Ref, Result, ensure};
use opencl_sys::CL_FALSE;
use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

/// A type that an entry point can take.
pub trait Parameter: Sized {
    /// The C argument, or a tuple of consecutive ones.
    type Raw: Copy;

    /// Checks and converts the argument called `name`.
    ///
    /// # Safety
    /// Every pointer in `raw` other than a handle is NULL or valid as the specification demands.
    unsafe fn convert(raw: Self::Raw, name: &'static str) -> Result<Self>;

    /// An unchecked handle in the argument, or NULL.
    ///
    /// # Safety
    /// As for `convert`.
    unsafe fn handle(_: Self::Raw) -> Handle {
        null_mut()
    }
}

/// Implements [`Parameter`] for types whose conversion is one expression.
macro_rules! parameters {
    ($([$($generics:tt)*] $type:ty: $c:ty => |$raw:pat_param, $name:pat_param| $convert:expr;)*) => {$(
        impl<$($generics)*> $crate::boundary::parameter::Parameter for $type {
            type Raw = $c;

            #[inline]
            unsafe fn convert($raw: $c, $name: &'static str) -> Result<Self> {
                $convert
            }
        }
    )*};
}
pub(crate) use parameters;

parameters! {
    [] i32: i32 => |raw, _| Ok(raw);
    [] u32: u32 => |raw, _| Ok(raw);
    [] u64: u64 => |raw, _| Ok(raw);
    [] usize: usize => |raw, _| Ok(raw);
    [] bool: u32 => |raw, _| Ok(raw != CL_FALSE);
    [T] *const T: *const T => |raw, _| Ok(raw);
    [T] *mut T: *mut T => |raw, _| Ok(raw);
    [T] Out<T>: *mut T => |raw, _| Ok(Out(raw));
    [A] Option<unsafe extern "C" fn(A)>: Self => |raw, _| Ok(raw);
    [A, B] Option<unsafe extern "C" fn(A, B)>: Self => |raw, _| Ok(raw);
    [A, B, C] Option<unsafe extern "C" fn(A, B, C)>: Self => |raw, _| Ok(raw);
    [A, B, C, D] Option<unsafe extern "C" fn(A, B, C, D)>: Self => |raw, _| Ok(raw);
    // SAFETY: a string argument is NULL or NUL-terminated.
    [] Option<&CStr>: *const c_char => |raw, _| Ok((!raw.is_null()).then(|| unsafe { CStr::from_ptr(raw) }));
    // SAFETY: the address of a structure is NULL or valid.
    [T] Option<&T>: *const T => |raw, _| Ok(unsafe { raw.as_ref() });
    [] [usize; 3]: *const usize => |raw, name| {
        // SAFETY: an origin or a region is NULL or three sizes.
        required(unsafe { raw.cast::<Self>().as_ref() }, name).copied()
    };
    [T: Copy + Default + PartialEq] Properties<'_, T>: *const T => |raw, _| {
        // SAFETY: a property list is NULL or ends with a zero name.
        Ok(unsafe { Properties::new(raw) })
    };
}

impl<T: Object> Parameter for Ref<T> {
    type Raw = Handle;

    #[inline]
    unsafe fn convert(raw: Handle, name: &'static str) -> Result<Self> {
        Self::get(raw, name)
    }

    unsafe fn handle(raw: Handle) -> Handle {
        raw
    }
}

/// The value of the argument called `name`, which must not be NULL.
pub fn required<T>(value: Option<T>, name: &str) -> Result<T> {
    value.ok_or_else(|| Error::new(Code::InvalidValue, format!("{name} must not be NULL")))
}

/// The `count` items of the argument called `name`, which may be NULL only if there are none.
///
/// # Safety
/// `items` is NULL or points at `count` items that outlive `'a`.
pub unsafe fn slice<'a, T>(items: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    ensure!(!items.is_null(), InvalidValue, "{name} must not be NULL");
    ensure!(count <= isize::MAX as usize / size_of::<T>(), InvalidValue, "{name} is too long to exist");
    // SAFETY: the caller vouches for the memory.
    Ok(unsafe { std::slice::from_raw_parts(items, count) })
}

/// As [`slice`], for an array that must be NULL exactly when it has no items, or else is the error `code`.
///
/// # Safety
/// As for [`slice`].
#[inline]
pub unsafe fn counted<'a, T>(items: *const T, count: u32, name: &str, code: Code) -> Result<&'a [T]> {
    match (count, items.is_null()) {
        (0, false) => Err(Error::new(code, format!("{name} is not NULL, but its count is zero"))),
        (1.., true) => Err(Error::new(code, format!("{name} is NULL, but its count is {count}"))),
        // SAFETY: the caller vouches for the memory.
        _ => unsafe { slice(items, count as usize, name) },
    }
}

/// The bit-field called `name`, which must have no unknown bit.
pub fn bitfield<F: bitflags::Flags<Bits = u64>>(bits: u64, name: &str) -> Result<F> {
    let unknown = bits & !F::all().bits();
    F::from_bits(bits)
        .ok_or_else(|| Error::new(Code::InvalidValue, format!("{name} has the undefined bits {unknown:#x}")))
}

/// A place for one result, which the application may leave NULL.
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    /// # Safety
    /// `place` is NULL or writable for the rest of the call.
    pub unsafe fn new(place: *mut T) -> Self {
        Self(place)
    }

    pub fn wanted(&self) -> bool {
        !self.0.is_null()
    }

    /// Refuses a NULL place for the argument called `name`.
    pub fn require(&self, name: &str) -> Result<()> {
        required(self.wanted().then_some(()), name)
    }

    pub fn set(&self, value: T) {
        if self.wanted() {
            // SAFETY: a place that is not NULL is writable.
            unsafe { self.0.write_unaligned(value) };
        }
    }
}

/// A count and an array of handles, either both present or both absent.
pub struct List<'a> {
    pub handles: &'a [Handle],
    name: &'static str,
}

impl List<'_> {
    /// The objects, each of which must be live and of the kind `T`.
    pub fn objects<T: Object>(&self) -> Result<Vec<Ref<T>>> {
        (0..self.handles.len()).map(|index| self.object(index, T::INVALID)).collect()
    }

    /// The object at `index`, or the error `code`.
    pub fn object<T: Object>(&self, index: usize, code: Code) -> Result<Ref<T>> {
        let handle = self.handles[index];
        Ref::find(handle)
            .ok_or_else(|| Error::new(code, format!("{}[{index}] {}", self.name, Ref::<T>::fault(handle))))
    }

    /// As [`Self::objects`], for a list that must not be empty.
    pub fn some_objects<T: Object>(&self) -> Result<Vec<Ref<T>>> {
        ensure!(!self.handles.is_empty(), InvalidValue, "{} must not be empty", self.name);
        self.objects()
    }

    /// # Safety
    /// `items` is NULL or points at `count` handles.
    pub unsafe fn new(count: u32, items: *const Handle, name: &'static str, code: Code) -> Result<Self> {
        // SAFETY: the caller vouches for the memory.
        Ok(Self { handles: unsafe { counted(items, count, name, code) }?, name })
    }
}

impl Parameter for List<'_> {
    type Raw = (u32, *const Handle);

    unsafe fn convert((count, items): Self::Raw, name: &'static str) -> Result<Self> {
        // SAFETY: the caller vouches for the array.
        unsafe { Self::new(count, items, name, Code::InvalidValue) }
    }

    unsafe fn handle((count, items): Self::Raw) -> Handle {
        // SAFETY: an array that is present has a first item.
        if count == 0 || items.is_null() { null_mut() } else { unsafe { *items } }
    }
}

/// A list of names and values with its closing zero; empty if the application passed NULL.
pub struct Properties<'a, T>(pub &'a [T]);

impl<T: Copy + Default + PartialEq> Properties<'_, T> {
    unsafe fn new(list: *const T) -> Self {
        if list.is_null() {
            return Self(&[]);
        }
        let mut end = 0;
        // SAFETY: every name but the closing zero is followed by a value and another name.
        unsafe {
            while *list.add(end) != T::default() {
                end += 2;
            }
            Self(std::slice::from_raw_parts(list, end + 1))
        }
    }

    /// The values of the `known` names. Any other name, or one given twice, is the error `code`.
    pub fn values<const N: usize>(&self, known: [T; N], code: Code) -> Result<[Option<T>; N]>
    where
        T: std::fmt::LowerHex,
    {
        let mut values = [None; N];
        for &[name, value] in self.0.as_chunks().0 {
            let Some(index) = known.iter().position(|&candidate| candidate == name) else {
                return Err(Error::new(code, format!("properties has the unsupported name {name:#x}")));
            };
            if values[index].replace(value).is_some() {
                return Err(Error::new(code, format!("properties has the name {name:#x} twice")));
            }
        }
        Ok(values)
    }
}

/// The `user_data` of a callback.
#[derive(Clone, Copy)]
pub struct UserData(Handle);

// SAFETY: the pointer is only handed back, and the specification makes callbacks thread-safe.
unsafe impl Send for UserData {}
// SAFETY: as above.
unsafe impl Sync for UserData {}

parameters! {
    [] UserData: Handle => |raw, _| Ok(Self(raw));
}

impl UserData {
    pub fn pointer(self) -> Handle {
        self.0
    }

    /// Refuses data for an optional callback that is absent.
    pub fn check<F>(self, pfn_notify: Option<F>) -> Result<()> {
        let paired = pfn_notify.is_some() || self.0.is_null();
        ensure!(paired, InvalidValue, "user_data must be NULL when pfn_notify is NULL");
        Ok(())
    }
}
