//! Info objects.

use crate::arguments::*;
use crate::error::{Result, ensure, error};
use crate::objects::Hints;
use crate::{abi, lock};

fn checked(key: Text) -> Result<Vec<u8>> {
    let (key, most) = (key.get()?, abi::MAX_INFO_KEY as usize - 1);
    ensure!(
        (1..=most).contains(&key.len()),
        ERR_INFO_KEY,
        "a key has 1 to {most} characters, not {}",
        key.len()
    );
    Ok(key)
}

/// Says whether `key` is there, and if so has `found` pass its value on.
fn look_up(
    info: Info,
    key: Text,
    flag: Out<Flag>,
    found: impl FnOnce(Vec<u8>) -> Result,
) -> Result {
    let value = info.get()?.get(&checked(key)?);
    flag.set(value.is_some())?;
    value.map_or(Ok(()), found)
}

pub fn info_create(info: Out<Info>) -> Result {
    info.create(Hints::default())
}

pub fn info_dup(info: Info, newinfo: Out<Info>) -> Result {
    let entries = lock(&info.get()?.0).clone();
    newinfo.create(Hints(entries.into()))
}

pub fn info_free(info: InOut<Info>) -> Result {
    info.free()
}

pub fn info_set(info: Info, key: Text, value: Text) -> Result {
    let (hints, key, value, most) =
        (info.get()?, checked(key)?, value.get()?, abi::MAX_INFO_VAL as usize - 1);
    ensure!(
        value.len() <= most,
        ERR_INFO_VALUE,
        "a value has at most {most} characters, not {}",
        value.len()
    );
    let mut entries = lock(&hints.0);
    match entries.iter_mut().find(|entry| entry.0 == key) {
        Some(entry) => entry.1 = value,
        None => entries.push((key, value)),
    }
    Ok(())
}

pub fn info_delete(info: Info, key: Text) -> Result {
    let (hints, key) = (info.get()?, checked(key)?);
    let deleted = lock(&hints.0).extract_if(.., |entry| entry.0 == key).count();
    ensure!(deleted > 0, ERR_INFO_NOKEY, "there is no key {:?}", String::from_utf8_lossy(&key));
    Ok(())
}

pub fn info_get(info: Info, key: Text, valuelen: Int, value: TextOut, flag: Out<Flag>) -> Result {
    look_up(info, key, flag, |text| value.set(text, valuelen).map(drop))
}

pub fn info_get_valuelen(info: Info, key: Text, valuelen: Out<Int>, flag: Out<Flag>) -> Result {
    look_up(info, key, flag, |text| valuelen.set(text.len() as Int))
}

pub fn info_get_string(
    info: Info,
    key: Text,
    buflen: InOut<Int>,
    value: TextOut,
    flag: Out<Flag>,
    language: Language,
) -> Result {
    look_up(info, key, flag, |text| {
        let (room, terminator) =
            (length(buflen.get()?)? as Int, Int::from(language == Language::C));
        if room > 0 {
            value.set(&text, room - terminator)?;
        }
        buflen.set(text.len() as Int + terminator)
    })
}

pub fn info_get_nkeys(info: Info, nkeys: Out<Int>) -> Result {
    nkeys.set(lock(&info.get()?.0).len() as Int)
}

pub fn info_get_nthkey(info: Info, n: Int, key: TextOut) -> Result {
    let entry = lock(&info.get()?.0).get(n as usize).cloned();
    key.set(
        entry.ok_or_else(|| error!(ERR_ARG, "there is no key number {n}"))?.0,
        abi::MAX_INFO_KEY - 1,
    )
    .map(drop)
}
