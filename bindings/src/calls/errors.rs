//! Error classes, strings and handlers.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use crate::arguments::*;
use crate::error::{Error, Result, ensure, error, meaning};
use crate::objects::{Handler, handler};
use crate::{abi, lock};

pub(super) static LAST_CODE: AtomicI32 = AtomicI32::new(abi::ERR_LASTCODE);

/// The class and the text of each code that the program has added.
static ADDED: Mutex<BTreeMap<Int, (Int, Vec<u8>)>> = Mutex::new(BTreeMap::new());

fn describe(code: Int) -> Result<(Int, Vec<u8>)> {
    let predefined = meaning(code).map(|text| (code, text.into()));
    predefined
        .or_else(|| lock(&ADDED).get(&code).cloned())
        .ok_or_else(|| error!(ERR_ARG, "{code} is no error code"))
}

/// A new code, which is its own class unless it is given one.
fn add(class: Option<Int>) -> Int {
    let code = LAST_CODE.fetch_add(1, Relaxed) + 1;
    lock(&ADDED).insert(code, (class.unwrap_or(code), Vec::new()));
    code
}

pub fn error_class(errorcode: Int, errorclass: Out<Int>) -> Result {
    errorclass.set(describe(errorcode)?.0)
}

pub fn error_string(errorcode: Int, string: TextOut, resultlen: Out<Int>) -> Result {
    let mut text = describe(errorcode)?.1;
    if let Some(cause) = handler::latest(errorcode).filter(|_| errorcode <= abi::ERR_LASTCODE) {
        text.extend(format!(" in {cause}").bytes());
    }
    resultlen.set(string.set(text, abi::MAX_ERROR_STRING - 1)?)
}

pub fn add_error_class(errorclass: Out<Int>) -> Result {
    errorclass.set(add(None))
}

pub fn add_error_code(errorclass: Int, errorcode: Out<Int>) -> Result {
    errorcode.set(add(Some(describe(errorclass)?.0)))
}

pub fn add_error_string(errorcode: Int, string: Text) -> Result {
    let mut added = lock(&ADDED);
    let entry = added
        .get_mut(&errorcode)
        .ok_or_else(|| error!(ERR_ARG, "the program has not added the code {errorcode}"))?;
    entry.1 = string.get()?;
    Ok(())
}

pub fn comm_create_errhandler(
    comm_errhandler_fn: HandlerFunction,
    errhandler: Out<Errhandler>,
) -> Result {
    ensure!(!comm_errhandler_fn.is_null(), ERR_ARG, "the function is a null pointer");
    // SAFETY: the program says that it is such a function.
    errhandler.create(Handler::User(unsafe {
        std::mem::transmute::<Address, handler::Function>(comm_errhandler_fn)
    }))
}

pub fn comm_set_errhandler(comm: Comm, errhandler: Errhandler) -> Result {
    comm.get()?.state().handler = errhandler.get()?;
    Ok(())
}

pub fn comm_get_errhandler(comm: Comm, errhandler: Out<Errhandler>) -> Result {
    errhandler.check()?;
    errhandler.set(comm.get()?.handler().give())
}

pub fn comm_call_errhandler(comm: Comm, errorcode: Int) -> Result {
    comm.get()?;
    let text = describe(errorcode).map(|(_, text)| text).unwrap_or_default();
    let message =
        format!("the program raised error {errorcode}: {}", String::from_utf8_lossy(&text));
    handler::raise("MPI_Comm_call_errhandler", comm, Error::new(errorcode, message));
    Ok(())
}

/// A predefined handler may be freed, since `MPI_Comm_get_errhandler` gives it out.
pub fn errhandler_free(errhandler: InOut<Errhandler>) -> Result {
    if errhandler.get()?.get()?.handle().is_predefined() {
        errhandler.set(Errhandler::NULL)
    } else {
        errhandler.free()
    }
}
