//! Handles, and the tables behind them.
//!
//! A handle is a positive 32-bit number, so Fortran uses it as it is. Below 4096 it is predefined.
//! Otherwise it holds a kind, a generation and an index, so that a handle that is made up, of the
//! wrong kind, or freed, is an error and not a wild pointer. Nothing here takes a lock: a user's
//! operator may look at a datatype while rcoll holds its own.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::abi;
use crate::error::{Error, Result, ensure};

const INDEX_BITS: u32 = 21;
const GENERATION_BITS: u32 = 7;
const FIRST_DYNAMIC: u32 = 1 << INDEX_BITS;

#[derive(Clone, Copy)]
pub enum Kind {
    Keyval,
    Comm,
    Group,
    Datatype,
    Op,
    Info,
    Errhandler,
    Request,
}

/// What a handle can stand for.
pub trait Object: Send + Sized + 'static {
    const KIND: Kind;
    /// What messages call it.
    const NOUN: &str;
    /// The class of the error for a bad handle.
    const CLASS: i32;
    const NULL: i32;

    fn table() -> &'static Table<Self>;

    fn predefined(_handle: i32) -> Option<&'static Self> {
        None
    }
}

/// `object!(Type: Kind, "noun", ERR_CLASS, NULL_HANDLE)`, and then how to find the predefined ones.
macro_rules! object {
    ($object:ty: $kind:ident, $noun:literal, $class:ident, $null:ident $(, $predefined:expr)?) => {
        impl $crate::handle::Object for $object {
            const KIND: $crate::handle::Kind = $crate::handle::Kind::$kind;
            const NOUN: &str = $noun;
            const CLASS: i32 = $crate::abi::$class;
            const NULL: i32 = $crate::abi::$null;

            #[inline]
            fn table() -> &'static $crate::handle::Table<Self> {
                static TABLE: $crate::handle::Table<$object> = $crate::handle::Table::new();
                &TABLE
            }

            $(#[inline]
            fn predefined(handle: i32) -> Option<&'static Self> {
                $predefined(handle)
            })?
        }
    };
}
pub(crate) use object;

/// Slots that never move or go away.
pub struct Table<T> {
    /// Chunk `k` has the indices from `2^k`, so there is no index 0.
    chunks: [OnceLock<Box<[Slot<T>]>>; INDEX_BITS as usize],
    used: AtomicU32,
    /// The top of the stack of vacant slots, under a count of its changes.
    vacant: AtomicU64,
}

struct Slot<T> {
    /// The latest handle, above the number of references. With none, it is vacant or on loan.
    state: AtomicU64,
    /// How often the program may free the handle. Together these hold one reference.
    owners: AtomicU32,
    next_vacant: AtomicU32,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: `state` gives the value either to one thread or, if it is `Sync`, to readers.
unsafe impl<T: Send> Sync for Slot<T> {}

fn state(handle: u32, references: u64) -> u64 {
    u64::from(handle) << 32 | references
}

impl<T: Object> Table<T> {
    pub const fn new() -> Self {
        Table {
            chunks: [const { OnceLock::new() }; _],
            used: AtomicU32::new(0),
            vacant: AtomicU64::new(0),
        }
    }

    #[inline]
    fn slot(&self, handle: u32) -> Option<&Slot<T>> {
        let index = handle % FIRST_DYNAMIC;
        let chunk = index.checked_ilog2()?;
        self.chunks[chunk as usize].get()?.get((index - (1 << chunk)) as usize)
    }

    #[inline]
    fn claim(&self) -> Result<(u32, &Slot<T>)> {
        let popped = self.vacant.fetch_update(Acquire, Acquire, |top| {
            let below = self.slot(top as u32)?.next_vacant.load(Relaxed);
            Some(state(((top >> 32) as u32).wrapping_add(1), below.into()))
        });
        let index = popped.map_or_else(|_| self.grow(), |top| Ok(top as u32))?;
        Ok((index, self.slot(index).expect("the slot has been made")))
    }

    #[cold]
    fn grow(&self) -> Result<u32> {
        let (Ok(used) | Err(used)) = self
            .used
            .fetch_update(Relaxed, Relaxed, |used| (used + 1 < FIRST_DYNAMIC).then_some(used + 1));
        ensure!(
            used + 1 < FIRST_DYNAMIC,
            ERR_NO_MEM,
            "{used} {} handles are in use, which is the limit",
            T::NOUN
        );
        let chunk = (used + 1).ilog2();
        let vacant = |_| Slot {
            state: 0.into(),
            owners: 0.into(),
            next_vacant: 0.into(),
            value: None.into(),
        };
        self.chunks[chunk as usize].get_or_init(|| (0..1 << chunk).map(vacant).collect());
        Ok(used + 1)
    }

    /// # Safety
    ///
    /// The slot has no references, and is the caller's.
    #[inline]
    unsafe fn vacate(&self, handle: u32, slot: &Slot<T>) {
        // SAFETY: as the caller promises.
        unsafe { *slot.value.get() = None };
        let _ = self.vacant.fetch_update(Release, Relaxed, |top| {
            slot.next_vacant.store(top as u32, Relaxed);
            Some(top >> 32 << 32 | u64::from(handle % FIRST_DYNAMIC))
        });
    }

    fn release(&self, handle: u32) {
        if let Some(slot) = self.slot(handle)
            && slot.state.fetch_sub(1, AcqRel) == state(handle, 1)
        {
            // SAFETY: that was the last reference, and no new one can be had.
            unsafe { self.vacate(handle, slot) }
        }
    }
}

/// What the program passed as a handle of a `T`. It may be anything.
pub struct Handle<T>(pub i64, PhantomData<fn() -> T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T: Object> Handle<T> {
    pub const NULL: Self = Handle::from(T::NULL as i64);

    pub const fn from(word: i64) -> Self {
        Handle(word, PhantomData)
    }

    /// Gives `object` a handle, which the program must free.
    #[inline(always)]
    pub fn new(object: T) -> Result<Self> {
        let (index, slot) = T::table().claim()?;
        let last = (slot.state.load(Relaxed) >> (32 + INDEX_BITS)) as u32 % (1 << GENERATION_BITS);
        // Never 0, which keeps clear of the predefined handles.
        let generation = ((last + 1) % (1 << GENERATION_BITS)).max(1);
        let handle = ((T::KIND as u32) << GENERATION_BITS | generation) << INDEX_BITS | index;
        // SAFETY: a claimed slot is this thread's until it has a reference.
        unsafe { *slot.value.get() = Some(object) };
        slot.owners.store(1, Relaxed);
        slot.state.store(state(handle, 1), Release);
        Ok(Handle::from(handle.into()))
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.0 == i64::from(T::NULL)
    }

    #[inline]
    pub fn is_predefined(self) -> bool {
        (0..FIRST_DYNAMIC.into()).contains(&self.0)
    }

    /// Takes the object for this thread alone. Objects that are lent are never shared.
    #[inline]
    pub fn lend(self) -> Result<Loan<T>> {
        let (handle, slot) = self.slot()?;
        match slot.state.compare_exchange(state(handle, 1), state(handle, 0), Acquire, Relaxed) {
            Ok(_) => Ok(Loan { handle, slot }),
            Err(_) => Err(self.invalid()),
        }
    }

    #[inline]
    fn slot(self) -> Result<(u32, &'static Slot<T>)> {
        let found =
            u32::try_from(self.0).ok().and_then(|handle| Some((handle, T::table().slot(handle)?)));
        found.ok_or_else(|| self.invalid())
    }

    #[cold]
    fn invalid(self) -> Error {
        let (word, noun) = (self.0, T::NOUN);
        let message = match T::KIND {
            _ if word == 0 || self.is_null() => format!("the {noun} is null"),
            Kind::Comm if matches!(word as i32, abi::COMM_WORLD | abi::COMM_SELF) => {
                "MPI_Init has not been called".into()
            }
            Kind::Request if word >> (INDEX_BITS + GENERATION_BITS) == Kind::Request as i64 => {
                format!(
                    "the request {word:#x} is complete or freed, is listed twice, or is in use by another thread"
                )
            }
            _ => format!(
                "{word:#x} is no {noun}: it is of another kind, was freed, or was never made"
            ),
        };
        Error::new(T::CLASS, message)
    }
}

impl<T: Object + Sync> Handle<T> {
    #[inline(always)]
    pub fn get(self) -> Result<Ref<T>> {
        if !self.is_predefined() {
            return self.share();
        }
        match T::predefined(self.0 as i32) {
            Some(object) => Ok(Ref { object: object.into(), handle: self.0 as u32 }),
            None => Err(self.invalid()),
        }
    }

    fn share(self) -> Result<Ref<T>> {
        let (handle, slot) = self.slot()?;
        let alive = state(handle, 1)..state(handle, u32::MAX.into());
        (slot
            .state
            .fetch_update(Acquire, Relaxed, |state| alive.contains(&state).then(|| state + 1)))
        .map_err(|_| self.invalid())?;
        // SAFETY: a slot with a reference is only read.
        let object =
            unsafe { &*slot.value.get() }.as_ref().expect("a slot with a reference is full");
        Ok(Ref { object: object.into(), handle })
    }

    /// Gives up the program's hold. The object lasts as long as anything else refers to it.
    pub fn free(self) -> Result {
        let _object = self.get()?;
        if self.is_predefined() {
            return Err(Error::new(
                T::CLASS,
                format_args!("a predefined {} cannot be freed", T::NOUN),
            ));
        }
        let (handle, slot) = self.slot()?;
        match slot.owners.fetch_update(Relaxed, Relaxed, |owners| owners.checked_sub(1)) {
            Ok(1) => T::table().release(handle),
            Ok(_) => {}
            Err(_) => return Err(self.invalid()),
        }
        Ok(())
    }
}

/// Keeps an object, and its handle, valid.
pub struct Ref<T: Object> {
    object: NonNull<T>,
    handle: u32,
}

// SAFETY: it is a counted reference, as `Arc` is.
unsafe impl<T: Object + Sync> Send for Ref<T> {}
// SAFETY: likewise.
unsafe impl<T: Object + Sync> Sync for Ref<T> {}

impl<T: Object> Ref<T> {
    #[inline]
    pub fn handle(&self) -> Handle<T> {
        Handle::from(self.handle.into())
    }

    /// The handle, for the program to free once more.
    pub fn give(self) -> Handle<T> {
        let handle = self.handle();
        if self.slot().is_some_and(|slot| slot.owners.fetch_add(1, Relaxed) == 0) {
            std::mem::forget(self);
        }
        handle
    }

    #[inline]
    fn slot(&self) -> Option<&'static Slot<T>> {
        if self.handle < FIRST_DYNAMIC { None } else { T::table().slot(self.handle) }
    }
}

impl<T: Object> Deref for Ref<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the object is static, or this holds a reference to its slot.
        unsafe { self.object.as_ref() }
    }
}

impl<T: Object> Clone for Ref<T> {
    #[inline]
    fn clone(&self) -> Self {
        if let Some(slot) = self.slot() {
            slot.state.fetch_add(1, Relaxed);
        }
        Ref { ..*self }
    }
}

impl<T: Object> Drop for Ref<T> {
    #[inline]
    fn drop(&mut self) {
        if self.handle >= FIRST_DYNAMIC {
            T::table().release(self.handle);
        }
    }
}

/// An object that one thread has to itself. Dropping it puts the object back.
pub struct Loan<T: Object> {
    handle: u32,
    slot: &'static Slot<T>,
}

impl<T: Object> Loan<T> {
    /// Drops the object, and ends its handle.
    #[inline]
    pub fn free(self) {
        let loan = ManuallyDrop::new(self);
        // SAFETY: a slot on loan has no references.
        unsafe { T::table().vacate(loan.handle, loan.slot) }
    }
}

impl<T: Object> Deref for Loan<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the slot is this loan's.
        unsafe { &*self.slot.value.get() }.as_ref().expect("a slot on loan is full")
    }
}

impl<T: Object> DerefMut for Loan<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: likewise.
        unsafe { &mut *self.slot.value.get() }.as_mut().expect("a slot on loan is full")
    }
}

impl<T: Object> Drop for Loan<T> {
    #[inline]
    fn drop(&mut self) {
        self.slot.state.store(state(self.handle, 1), Release);
    }
}

#[cfg(test)]
mod tests {
    use crate::arguments::{Group, Info};
    use crate::objects::Members;

    #[test]
    fn an_object_outlives_its_handle_only_while_it_is_in_use() {
        std::thread::scope(|scope| {
            for thread in 0..4 {
                scope.spawn(move || {
                    for round in 0..20_000 {
                        let handle = Group::new(Members(vec![thread, round])).unwrap();
                        let in_use = handle.get().unwrap();
                        assert!(Info::from(handle.0).get().is_err());
                        handle.free().unwrap();
                        assert!(handle.free().is_err());
                        assert_eq!(in_use.0, [thread, round]);
                    }
                });
            }
        });
        let stale = Group::new(Members(vec![])).unwrap();
        stale.free().unwrap();
        let fresh = Group::new(Members(vec![])).unwrap();
        assert!(stale.get().is_err() && fresh.get().is_ok());
        assert!(fresh.0 % i64::from(super::FIRST_DYNAMIC) <= 4, "slots are used again");
    }
}
