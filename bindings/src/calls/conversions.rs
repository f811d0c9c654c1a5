//! Handles as the integers that Fortran has. They are the same numbers.

use crate::arguments::*;

pub fn comm_toint(comm: Comm) -> Int {
    comm.0 as Int
}

pub fn comm_fromint(comm: Int) -> Comm {
    Comm::from(comm.into())
}

pub fn errhandler_toint(errhandler: Errhandler) -> Int {
    errhandler.0 as Int
}

pub fn errhandler_fromint(errhandler: Int) -> Errhandler {
    Errhandler::from(errhandler.into())
}

pub fn group_toint(group: Group) -> Int {
    group.0 as Int
}

pub fn group_fromint(group: Int) -> Group {
    Group::from(group.into())
}

pub fn info_toint(info: Info) -> Int {
    info.0 as Int
}

pub fn info_fromint(info: Int) -> Info {
    Info::from(info.into())
}

pub fn op_toint(op: Op) -> Int {
    op.0 as Int
}

pub fn op_fromint(op: Int) -> Op {
    Op::from(op.into())
}

pub fn request_toint(request: Request) -> Int {
    request.0 as Int
}

pub fn request_fromint(request: Int) -> Request {
    Request::from(request.into())
}

pub fn type_toint(datatype: Datatype) -> Int {
    datatype.0 as Int
}

pub fn type_fromint(datatype: Int) -> Datatype {
    Datatype::from(datatype.into())
}
