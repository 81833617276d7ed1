//! Handles: counted slots in a pool per object kind.
//!
//! A handle is the address of a slot. Pools never unmap, and a handle's kind is told by the pool
//! whose address range holds it, so a stale, mistyped, foreign or wild handle is refused without
//! being dereferenced. A freed slot is reused only after [`QUARANTINE`] later ones.
//!
//! A slot counts the application's references apart from [`Ref`]s, which running calls and other
//! objects hold. The object lives, and its handle is usable, while either count is above zero.

use super::{Code, Error, Result};
use crate::device_queue::DeviceQueue;
use crate::dispatch::{DISPATCH, Dispatch};
use std::cell::{Cell, UnsafeCell};
use std::collections::VecDeque;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};

/// Any `cl_*` object as C sees it.
pub type Handle = *mut c_void;

/// How many freed slots of a kind wait before the oldest is reused.
const QUARANTINE: usize = 1024;
/// Chunk `i` of a pool holds `FIRST_CHUNK << i` slots.
const FIRST_CHUNK: usize = 2048;
const CHUNKS: usize = 28;

/// One [`Ref`], in the low half of a slot's counts.
const HOLD: u64 = 1;
/// One reference of the application, in the high half.
const REFERENCE: u64 = 1 << 32;

/// The kinds of object that have a pool.
#[derive(Clone, Copy)]
pub enum Kind {
    Device,
    Context,
    Queue,
    DeviceQueue,
    CommandBuffer,
    MutableCommand,
    Memory,
    Sampler,
    Program,
    Kernel,
    Event,
}
const KINDS: usize = Kind::Event as usize + 1;

/// What a handle stands for. Each type has a [`Kind`] of its own.
pub trait Object: Send + Sync + 'static {
    const KIND: Kind;
    /// The name of the handle's C type.
    const NAME: &str;
    /// The code for an invalid handle of this kind.
    const INVALID: Code;
}

/// Makes a type an [`Object`], and defines its retain and release entry points.
macro_rules! object {
    ($kind:ident, $name:ident, $invalid:ident, $retain:ident, $release:ident($argument:ident)) => {
        object!($kind, $name, $invalid);
        $crate::boundary::entry_points!(
            fn $retain($argument: Ref<$kind>) -> Result<()> {
                $argument.retain()
            }

            fn $release($argument: Ref<$kind>) -> Result<()> {
                $argument.release()
            }
        );
    };
    ($kind:ident, $name:ident, $invalid:ident) => {
        impl $crate::boundary::handle::Object for $kind {
            const KIND: $crate::boundary::handle::Kind = $crate::boundary::handle::Kind::$kind;
            const NAME: &str = stringify!($name);
            const INVALID: $crate::boundary::Code = $crate::boundary::Code::$invalid;
        }
    };
}
pub(crate) use object;

#[repr(C)]
struct Slot<T> {
    /// First, where loaders look for it. It stays valid in a free slot.
    dispatch: &'static Dispatch,
    /// Zero exactly when the slot holds no object.
    counts: AtomicU64,
    object: UnsafeCell<MaybeUninit<T>>,
}

/// A run of slots, of which the first `used` have been initialised.
struct Chunk {
    start: usize,
    used: AtomicUsize,
}

static POOLS: [[OnceLock<Chunk>; CHUNKS]; KINDS] = [const { [const { OnceLock::new() }; CHUNKS] }; KINDS];

/// The addresses of each kind's freed slots, oldest first. The lock also serialises growth.
type FreeLists = [VecDeque<usize>; KINDS];
static FREE: Mutex<FreeLists> = Mutex::new([const { VecDeque::new() }; KINDS]);

fn free_lists() -> MutexGuard<'static, FreeLists> {
    FREE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Holds the lock across every `fork`, so that a child never inherits it from a thread it lacks.
fn guard_forks() {
    thread_local!(static HELD: Cell<Option<MutexGuard<'static, FreeLists>>> = const { Cell::new(None) });
    extern "C" fn before() {
        let _ = HELD.try_with(|held| held.set(Some(free_lists())));
    }
    extern "C" fn after() {
        let _ = HELD.try_with(Cell::take);
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handlers take no arguments, and the library is never unloaded.
    REGISTERED.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) });
}

impl<T: Object> Slot<T> {
    /// The initialised slot of this kind at `address`, whether live or free.
    fn at(address: usize) -> Option<&'static Self> {
        let holds = |chunk: &Chunk| {
            let offset = address.wrapping_sub(chunk.start);
            offset < chunk.used.load(Acquire) * size_of::<Self>() && offset.is_multiple_of(size_of::<Self>())
        };
        let found = POOLS[T::KIND as usize].iter().map_while(OnceLock::get).any(holds);
        // SAFETY: the address is that of an initialised slot in this type's pool, which is never freed.
        found.then(|| unsafe { &*(address as *const Self) })
    }

    /// A free slot that nobody else will be given.
    fn claim() -> &'static Self {
        guard_forks();
        let mut lists = free_lists();
        let free = &mut lists[T::KIND as usize];
        let reused = if free.len() > QUARANTINE { free.pop_front() } else { None };
        // SAFETY: both sources give the address of an initialised slot of this type.
        unsafe { &*(reused.unwrap_or_else(Self::grow) as *const Self) }
    }

    fn filled(object: T, counts: u64) -> &'static Self {
        let slot = Self::claim();
        // SAFETY: the slot is ours alone until its counts leave zero.
        unsafe { slot.object.get().write(MaybeUninit::new(object)) };
        slot.counts.store(counts, Release);
        slot
    }

    /// Initialises the pool's next slot. The caller holds the lock.
    fn grow() -> usize {
        for (index, chunk) in POOLS[T::KIND as usize].iter().enumerate() {
            let capacity = FIRST_CHUNK << index;
            let chunk = chunk.get_or_init(|| Chunk {
                start: Box::leak(Box::<[Self]>::new_uninit_slice(capacity)).as_mut_ptr() as usize,
                used: AtomicUsize::new(0),
            });
            let used = chunk.used.load(Relaxed);
            if used < capacity {
                let address = chunk.start + used * size_of::<Self>();
                let object = UnsafeCell::new(MaybeUninit::uninit());
                // SAFETY: the slot lies in the chunk, and no lookup reaches it before `used` grows.
                unsafe {
                    (address as *mut Self).write(Self { dispatch: &DISPATCH, counts: 0.into(), object })
                };
                chunk.used.store(used + 1, Release);
                return address;
            }
        }
        unreachable!("a pool is larger than the address space")
    }
}

/// The name of a kind, and how many of its objects the application still holds references to.
pub fn census<T: Object>() -> (&'static str, usize) {
    let chunks = POOLS[T::KIND as usize].iter().map_while(OnceLock::get);
    let addresses = chunks.flat_map(|chunk| {
        (0..chunk.used.load(Acquire)).map(|index| chunk.start + index * size_of::<Slot<T>>())
    });
    (
        T::NAME,
        addresses.filter_map(Slot::<T>::at).filter(|slot| slot.counts.load(Relaxed) >= REFERENCE).count(),
    )
}

thread_local!(static STALE: Cell<bool> = const { Cell::new(false) });

/// Whether this thread's failing call is failing for a released handle. Asking resets it.
pub fn met_stale_handle() -> bool {
    STALE.take()
}

/// Keeps an object and its handle alive, without counting as a reference of the application.
pub struct Ref<T: Object>(&'static Slot<T>);

// SAFETY: as for `Arc`: the object is `Send + Sync`, and is dropped only by the last holder.
unsafe impl<T: Object> Send for Ref<T> {}
// SAFETY: as above.
unsafe impl<T: Object> Sync for Ref<T> {}

/// Gives `object` a handle, of which the application holds the one reference.
pub fn publish<T: Object>(object: T) -> Handle {
    std::ptr::from_ref(Slot::filled(object, REFERENCE)) as Handle
}

impl<T: Object> Ref<T> {
    /// Gives `object` a handle to which the application has no reference: it lasts as long as its holders.
    pub fn new(object: T) -> Self {
        Self(Slot::filled(object, HOLD))
    }

    /// The live object of this kind that `handle` stands for.
    pub fn find(handle: Handle) -> Option<Self> {
        let slot = Slot::at(handle as usize)?;
        slot.counts.fetch_update(Acquire, Relaxed, |counts| (counts != 0).then_some(counts + HOLD)).ok()?;
        Some(Self(slot))
    }

    /// As [`Self::find`], with the error for the argument called `name`.
    pub fn get(handle: Handle, name: &str) -> Result<Self> {
        Self::find(handle).ok_or_else(|| Error::new(T::INVALID, format!("{name} {}", Self::fault(handle))))
    }

    /// The rest of a sentence that says why `handle` is not found.
    #[cold]
    pub fn fault(handle: Handle) -> String {
        match Slot::<T>::at(handle as usize) {
            _ if handle.is_null() => format!("is NULL, not a {}", T::NAME),
            Some(_) => {
                STALE.set(true);
                format!("({handle:p}) is a {} that has been released", T::NAME)
            }
            None if matches!(T::KIND, Kind::Queue) && Ref::<DeviceQueue>::find(handle).is_some() => {
                format!("({handle:p}) is an on-device queue, not a host queue")
            }
            None => format!("({handle:p}) is not a {} of this platform", T::NAME),
        }
    }

    pub fn handle(&self) -> Handle {
        std::ptr::from_ref(self.0) as Handle
    }

    /// The handle of an optional object, or NULL.
    pub fn handle_of(object: Option<&Self>) -> Handle {
        object.map_or(null_mut(), Self::handle)
    }

    /// How many references the application holds.
    pub fn references(&self) -> u32 {
        (self.0.counts.load(Relaxed) / REFERENCE) as u32
    }

    pub fn retain(&self) -> Result<()> {
        let added = self.0.counts.fetch_update(Relaxed, Relaxed, |counts| counts.checked_add(REFERENCE));
        added
            .map(drop)
            .map_err(|_| Error::new(Code::OutOfResources, format!("the {} has 2^32 references", T::NAME)))
    }

    pub fn release(self) -> Result<()> {
        let removed = self.0.counts.fetch_update(Release, Relaxed, |counts| counts.checked_sub(REFERENCE));
        removed.map(drop).map_err(|_| {
            STALE.set(true);
            Error::new(T::INVALID, format!("the {} is released more often than retained", T::NAME))
        })
    }
}

impl<T: Object> Deref for Ref<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this hold keeps the counts above zero, so the slot holds an object.
        unsafe { (*self.0.object.get()).assume_init_ref() }
    }
}

impl<T: Object> Clone for Ref<T> {
    fn clone(&self) -> Self {
        self.0.counts.fetch_add(HOLD, Relaxed);
        Self(self.0)
    }
}

impl<T: Object> PartialEq for Ref<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<T: Object> Drop for Ref<T> {
    fn drop(&mut self) {
        if self.0.counts.fetch_sub(HOLD, AcqRel) == HOLD {
            // SAFETY: the counts are now zero, so nobody else can reach the object any more.
            unsafe { (*self.0.object.get()).assume_init_drop() };
            free_lists()[T::KIND as usize].push_back(self.handle() as usize);
        }
    }
}
