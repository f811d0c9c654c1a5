//! The types of a call's parameters.
//!
//! Many are the same to Rust. The generator goes by their names, which say what C and Fortran
//! declare. Only entry points make pointers, on the program's word that each points to as many
//! items as the standard says. The calls keep within that.

use std::ffi::CStr;
use std::marker::PhantomData;

use crate::error::{Result, ensure, error};
use crate::handle::{Handle, Object};
use crate::objects;
use crate::status::Status;

pub type Int = i32;
pub type Level = i32;
pub type Flag = bool;
pub type Seconds = f64;
pub type Aint = i64;
/// An attribute, or a pointer that is only passed on.
pub type Value = i64;

// A call with one of these three has a large-count variant.
/// `int`, or `MPI_Count`.
pub type Count = i64;
/// `int`, or `MPI_Aint`.
pub type Displacement = i64;
/// `MPI_Aint`, or `MPI_Count`.
pub type Bytes = i64;

pub type Comm = Handle<objects::Communicator>;
pub type Datatype = Handle<objects::Type>;
pub type Errhandler = Handle<objects::Handler>;
pub type Group = Handle<objects::Members>;
pub type Info = Handle<objects::Hints>;
pub type Keyval = Handle<objects::Key>;
pub type Op = Handle<objects::Operator>;
pub type Request = Handle<objects::Operation>;

pub type Address = *mut u8;
pub type Input = Address;
pub type Output = Address;
pub type Argc = Address;
pub type Argv = Address;
pub type UserFunction = Address;
pub type HandlerFunction = Address;
pub type CopyFunction = Address;
pub type DeleteFunction = Address;
pub type YieldFunction = Address;

pub type Out<T> = Pointer<T>;
pub type InOut<T> = Pointer<T>;
pub type List<T> = Pointer<T>;
pub type ListOut<T> = Pointer<T>;
pub type Ranges = Pointer<Int>;
pub type Weights = Pointer<Int>;
pub type WeightsOut = Pointer<Int>;
pub type StatusIn = Pointer<Status>;
pub type StatusOut = Pointer<Status>;
pub type TextOut = Text;

// A call that ends with one of these has nonblocking and persistent variants.
pub use crate::transfer::{
    Form as CollectiveForm, Form as ReceiveForm, Form as SendForm, Form as SendrecvForm,
};

/// Who made the call. The program does not pass it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Fortran,
}

impl Language {
    /// How the program counts the `position` in an array.
    pub fn index(self, position: usize) -> Int {
        position as Int + Int::from(self == Language::Fortran)
    }
}

/// A number or a handle.
pub trait Scalar: Copy {
    fn from_word(word: i64) -> Self;
    fn to_word(self) -> i64;
}

macro_rules! scalars {
    ($($scalar:ty: |$word:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Scalar for $scalar {
            #[inline]
            fn from_word($word: i64) -> Self {
                $from
            }

            #[inline]
            fn to_word(self) -> i64 {
                let $value = self;
                $to
            }
        }
    )*};
}

scalars! {
    i32: |word| word as i32, |value| value.into();
    i64: |word| word, |value| value;
    bool: |word| word != 0, |value| value.into();
}

impl<T: Object> Scalar for Handle<T> {
    #[inline]
    fn from_word(word: i64) -> Self {
        Handle::from(word)
    }

    #[inline]
    fn to_word(self) -> i64 {
        self.0
    }
}

/// A count or a length, which must not be negative.
#[inline]
pub fn length(count: impl Into<i64>) -> Result<usize> {
    let count = count.into();
    usize::try_from(count).map_err(|_| error!(ERR_COUNT, "the count {count} is negative"))
}

/// One or more `T` in the program's memory, where a number has 32 or 64 bits.
#[derive(Clone, Copy)]
pub struct Pointer<T> {
    address: Address,
    name: &'static &'static str,
    wide: bool,
    items: PhantomData<T>,
}

impl<T> Pointer<T> {
    /// # Safety
    ///
    /// `address` is null, one of the standard's constants, or what the standard asks for.
    #[inline]
    pub const unsafe fn new(address: Address, name: &'static &'static str, bits: u32) -> Self {
        Pointer { address, name, wide: bits == 64, items: PhantomData }
    }

    /// Whether it is this constant of the standard's.
    #[inline]
    pub fn is(&self, constant: i32) -> bool {
        self.address.addr() == constant as usize
    }

    #[inline]
    pub fn check(&self) -> Result {
        ensure!(!is_nowhere(self.address), ERR_ARG, "the argument {} is a null pointer", self.name);
        Ok(())
    }
}

/// Whether `address` is null or one of the standard's constants, all of which lie in the first page.
#[inline]
pub fn is_nowhere(address: Address) -> bool {
    address.addr() < 4096
}

impl<T: Scalar> Pointer<T> {
    #[inline]
    pub fn get(&self) -> Result<T> {
        self.at(0)
    }

    #[inline]
    pub fn set(&self, value: T) -> Result {
        self.set_at(0, value)
    }

    #[inline]
    pub fn at(&self, index: usize) -> Result<T> {
        self.check()?;
        // SAFETY: see the module's text.
        Ok(T::from_word(unsafe {
            match self.wide {
                true => self.address.cast::<i64>().add(index).read_unaligned(),
                false => self.address.cast::<i32>().add(index).read_unaligned().into(),
            }
        }))
    }

    #[inline]
    pub fn set_at(&self, index: usize, value: T) -> Result {
        self.check()?;
        let word = value.to_word();
        ensure!(
            self.holds(word),
            ERR_VALUE_TOO_LARGE,
            "{word} is too large for the argument {}",
            self.name
        );
        // SAFETY: see the module's text.
        unsafe {
            match self.wide {
                true => self.address.cast::<i64>().add(index).write_unaligned(word),
                false => self.address.cast::<i32>().add(index).write_unaligned(word as i32),
            }
        }
        Ok(())
    }

    pub fn first(&self, count: impl Into<i64>) -> Result<Vec<T>> {
        (0..length(count)?).map(|index| self.at(index)).collect()
    }

    /// Writes as many of `values` as there is `room` for.
    pub fn fill(&self, room: Int, values: impl IntoIterator<Item = T>) -> Result {
        ensure!(room >= 0, ERR_ARG, "the length {room} of the argument {} is negative", self.name);
        (0..room as usize).zip(values).try_for_each(|(index, value)| self.set_at(index, value))
    }

    #[inline]
    fn holds(&self, word: i64) -> bool {
        self.wide || i32::try_from(word).is_ok()
    }
}

impl Pointer<Count> {
    /// Writes `MPI_UNDEFINED` if there is no `count`, or it does not fit.
    pub fn set_or_undefined(&self, count: Option<usize>) -> Result {
        let count =
            count.and_then(|count| count.try_into().ok()).filter(|&count| self.holds(count));
        self.set(count.unwrap_or(crate::abi::UNDEFINED.into()))
    }
}

impl<T: Object> Pointer<Handle<T>> {
    /// Gives the program a handle to `object`.
    #[inline(always)]
    pub fn create(&self, object: T) -> Result {
        self.check()?;
        self.set(Handle::new(object)?)
    }
}

impl<T: Object + Sync> Pointer<Handle<T>> {
    /// Frees the handle, and leaves null in its place.
    pub fn free(&self) -> Result {
        self.get()?.free()?;
        self.set(Handle::NULL)
    }
}

impl Pointer<Status> {
    // SAFETY: it is null.
    pub const IGNORE: Self = unsafe { Pointer::new(std::ptr::null_mut(), &"status", 32) };

    pub fn read(&self) -> Result<Status> {
        self.check()?;
        // SAFETY: see the module's text.
        Ok(unsafe { self.address.cast::<Status>().read() })
    }

    /// Has `change` write to a status, unless the program ignores them.
    #[inline]
    pub fn update(&self, index: usize, change: impl FnOnce(&mut Status)) {
        if !is_nowhere(self.address) {
            // SAFETY: see the module's text.
            change(unsafe { &mut *self.address.cast::<Status>().add(index) });
        }
    }

    /// Writes all of a status but its error field, as a call that completes one request must.
    #[inline]
    pub fn write(&self, status: Status) {
        self.update(0, |slot| *slot = Status { error: slot.error, ..status });
    }
}

/// A string of the program's: terminated in C, and padded with blanks in Fortran.
#[derive(Clone, Copy)]
pub struct Text {
    pointer: Pointer<u8>,
    fortran_length: Option<usize>,
}

impl Text {
    /// # Safety
    ///
    /// As for [`Pointer::new`].
    pub unsafe fn new(
        address: Address,
        name: &'static &'static str,
        fortran_length: Option<usize>,
    ) -> Text {
        // SAFETY: as the caller promises.
        Text { pointer: unsafe { Pointer::new(address, name, 8) }, fortran_length }
    }

    pub fn get(&self) -> Result<Vec<u8>> {
        self.pointer.check()?;
        let start = self.pointer.address;
        // SAFETY: see the module's text.
        Ok(Vec::from(unsafe {
            match self.fortran_length {
                Some(len) => std::slice::from_raw_parts(start, len).trim_ascii(),
                None => CStr::from_ptr(start.cast()).to_bytes(),
            }
        }))
    }

    /// Writes at most `limit` bytes of `text`, and then its end. Returns how many.
    pub fn set(&self, text: impl AsRef<[u8]>, limit: Int) -> Result<Int> {
        self.pointer.check()?;
        let (text, start) = (text.as_ref(), self.pointer.address);
        let len = text.len().min(length(limit)?).min(self.fortran_length.unwrap_or(usize::MAX));
        // SAFETY: see the module's text.
        unsafe {
            start.copy_from(text.as_ptr(), len);
            match self.fortran_length {
                Some(room) => start.add(len).write_bytes(b' ', room - len),
                None => start.add(len).write(0),
            }
        }
        Ok(len as Int)
    }
}
