//! The values that the standard ABI fixes. The headers are generated from this file too.

#![allow(dead_code, reason = "the library and its generator each use a part")]

/// Groups of `NAME = value`, each under its C type and the prefix that its names have there.
macro_rules! constants {
    ($($c_type:literal $prefix:literal { $($name:ident = $value:expr),* $(,)? })*) => {
        $($(pub const $name: i32 = $value;)*)*

        /// Each group's C type, and its constants as C names them.
        pub const GROUPS: &[(&str, &[(&str, i32)])] =
            &[$(($c_type, &[$((concat!($prefix, stringify!($name)), $name)),*])),*];
    };
}

constants! {
    "int" "MPI_" { VERSION = 5, SUBVERSION = 0, ABI_VERSION = 1, ABI_SUBVERSION = 0 }

    "MPI_Comm" "MPI_" { COMM_NULL = 0x100, COMM_WORLD = 0x101, COMM_SELF = 0x102 }
    "MPI_Group" "MPI_" { GROUP_NULL = 0x108, GROUP_EMPTY = 0x109 }
    "MPI_Win" "MPI_" { WIN_NULL = 0x110 }
    "MPI_File" "MPI_" { FILE_NULL = 0x118 }
    "MPI_Session" "MPI_" { SESSION_NULL = 0x120 }
    "MPI_Message" "MPI_" { MESSAGE_NULL = 0x128, MESSAGE_NO_PROC = 0x129 }
    "MPI_Info" "MPI_" { INFO_NULL = 0x130, INFO_ENV = 0x131 }
    "MPI_Errhandler" "MPI_" {
        ERRHANDLER_NULL = 0x140, ERRORS_ARE_FATAL = 0x141, ERRORS_ABORT = 0x142, ERRORS_RETURN = 0x143,
    }
    "MPI_Request" "MPI_" { REQUEST_NULL = 0x180 }

    "MPI_Op" "MPI_" {
        OP_NULL = 0x20, SUM = 0x21, MIN = 0x22, MAX = 0x23, PROD = 0x24,
        BAND = 0x28, BOR = 0x29, BXOR = 0x2a, LAND = 0x30, LOR = 0x31, LXOR = 0x32,
        MINLOC = 0x38, MAXLOC = 0x39, REPLACE = 0x3c, NO_OP = 0x3d,
    }

    "MPI_Datatype" "MPI_" {
        DATATYPE_NULL = 0x200, AINT = 0x201, COUNT = 0x202, OFFSET = 0x203, PACKED = 0x207,
        SHORT = 0x208, INT = 0x209, LONG = 0x20a, LONG_LONG = 0x20b, LONG_LONG_INT = LONG_LONG,
        UNSIGNED_SHORT = 0x20c, UNSIGNED = 0x20d, UNSIGNED_LONG = 0x20e, UNSIGNED_LONG_LONG = 0x20f,
        FLOAT = 0x210, C_FLOAT_COMPLEX = 0x212, C_COMPLEX = C_FLOAT_COMPLEX, CXX_FLOAT_COMPLEX = 0x213,
        DOUBLE = 0x214, C_DOUBLE_COMPLEX = 0x216, CXX_DOUBLE_COMPLEX = 0x217,
        LOGICAL = 0x218, INTEGER = 0x219, REAL = 0x21a, COMPLEX = 0x21b,
        DOUBLE_PRECISION = 0x21c, DOUBLE_COMPLEX = 0x21d, CHARACTER = 0x21e,
        LONG_DOUBLE = 0x220, C_LONG_DOUBLE_COMPLEX = 0x224, CXX_LONG_DOUBLE_COMPLEX = 0x225,
        FLOAT_INT = 0x228, DOUBLE_INT = 0x229, LONG_INT = 0x22a, SHORT_INT = 0x22c, LONG_DOUBLE_INT = 0x22d,
        C_BOOL = 0x238, CXX_BOOL = 0x239, WCHAR = 0x23c,
        INT8_T = 0x240, UINT8_T = 0x241, CHAR = 0x243, SIGNED_CHAR = 0x244, UNSIGNED_CHAR = 0x245, BYTE = 0x247,
        INT16_T = 0x248, UINT16_T = 0x249, INT32_T = 0x250, UINT32_T = 0x251, INT64_T = 0x258, UINT64_T = 0x259,
        LOGICAL1 = 0x2c0, INTEGER1 = 0x2c1,
        LOGICAL2 = 0x2c8, INTEGER2 = 0x2c9, REAL2 = 0x2ca,
        LOGICAL4 = 0x2d0, INTEGER4 = 0x2d1, REAL4 = 0x2d2, COMPLEX4 = 0x2d3,
        LOGICAL8 = 0x2d8, INTEGER8 = 0x2d9, REAL8 = 0x2da, COMPLEX8 = 0x2db,
        LOGICAL16 = 0x2e0, INTEGER16 = 0x2e1, REAL16 = 0x2e2, COMPLEX16 = 0x2e3, COMPLEX32 = 0x2eb,
    }
    // A Rust name cannot begin with a digit.
    "MPI_Datatype" "" { MPI_2INT = 0x22b, MPI_2REAL = 0x230, MPI_2DOUBLE_PRECISION = 0x231, MPI_2INTEGER = 0x232 }

    "int" "MPI_" {
        SUCCESS = 0, ERR_BUFFER = 1, ERR_COUNT = 2, ERR_TYPE = 3, ERR_TAG = 4, ERR_COMM = 5, ERR_RANK = 6,
        ERR_REQUEST = 7, ERR_ROOT = 8, ERR_GROUP = 9, ERR_OP = 10, ERR_TOPOLOGY = 11, ERR_DIMS = 12,
        ERR_ARG = 13, ERR_UNKNOWN = 14, ERR_TRUNCATE = 15, ERR_OTHER = 16, ERR_INTERN = 17,
        ERR_PENDING = 18, ERR_IN_STATUS = 19, ERR_ACCESS = 20, ERR_AMODE = 21, ERR_ASSERT = 22,
        ERR_BAD_FILE = 23, ERR_BASE = 24, ERR_CONVERSION = 25, ERR_DISP = 26, ERR_DUP_DATAREP = 27,
        ERR_FILE_EXISTS = 28, ERR_FILE_IN_USE = 29, ERR_FILE = 30, ERR_INFO_KEY = 31, ERR_INFO_NOKEY = 32,
        ERR_INFO_VALUE = 33, ERR_INFO = 34, ERR_IO = 35, ERR_KEYVAL = 36, ERR_LOCKTYPE = 37, ERR_NAME = 38,
        ERR_NO_MEM = 39, ERR_NOT_SAME = 40, ERR_NO_SPACE = 41, ERR_NO_SUCH_FILE = 42, ERR_PORT = 43,
        ERR_QUOTA = 44, ERR_READ_ONLY = 45, ERR_RMA_ATTACH = 46, ERR_RMA_CONFLICT = 47, ERR_RMA_RANGE = 48,
        ERR_RMA_SHARED = 49, ERR_RMA_SYNC = 50, ERR_SERVICE = 51, ERR_SIZE = 52, ERR_SPAWN = 53,
        ERR_UNSUPPORTED_DATAREP = 54, ERR_UNSUPPORTED_OPERATION = 55, ERR_WIN = 56, ERR_RMA_FLAVOR = 57,
        ERR_PROC_ABORTED = 58, ERR_VALUE_TOO_LARGE = 59, ERR_SESSION = 60, ERR_ERRHANDLER = 61, ERR_ABI = 62,
        ERR_LASTCODE = 0x3fff,
    }
    // Not in the standard.
    "int" "MPIX_" { ERR_PROC_FAILED = 101, ERR_PROC_FAILED_PENDING = 102, ERR_REVOKED = 103 }

    "int" "MPI_" { ANY_SOURCE = -1, ANY_TAG = -2, PROC_NULL = -3, ROOT = -4, UNDEFINED = -32766 }
    "int" "MPI_" { THREAD_SINGLE = 0, THREAD_FUNNELED = 1024, THREAD_SERIALIZED = 2048, THREAD_MULTIPLE = 4096 }
    "int" "MPI_" {
        ORDER_C = 12, ORDER_FORTRAN = 15,
        DISTRIBUTE_NONE = 16, DISTRIBUTE_BLOCK = 17, DISTRIBUTE_CYCLIC = 18, DISTRIBUTE_DFLT_DARG = 19,
        TYPECLASS_INTEGER = 192, TYPECLASS_REAL = 193, TYPECLASS_COMPLEX = 194,
    }
    "int" "MPI_" {
        IDENT = 201, CONGRUENT = 202, SIMILAR = 203, UNEQUAL = 204, CART = 211, GRAPH = 212, DIST_GRAPH = 213,
        COMM_TYPE_SHARED = 221, COMM_TYPE_HW_UNGUIDED = 222, COMM_TYPE_HW_GUIDED = 223,
        COMM_TYPE_RESOURCE_GUIDED = 224,
    }
    "int" "MPI_" {
        KEYVAL_INVALID = 0, TAG_UB = 501, IO = 502, HOST = 503, WTIME_IS_GLOBAL = 504, APPNUM = 505,
        LASTUSEDCODE = 506, UNIVERSE_SIZE = 507,
    }
    "int" "MPI_" {
        MAX_ERROR_STRING = 512, MAX_INFO_KEY = 256, MAX_INFO_VAL = 1024, MAX_LIBRARY_VERSION_STRING = 8192,
        MAX_OBJECT_NAME = 128, MAX_PROCESSOR_NAME = 256,
    }
    "int" "MPI_" { F_STATUS_SIZE = 8, F_SOURCE = 0, F_TAG = 1, F_ERROR = 2 }

    "void *" "MPI_" { BOTTOM = 0, IN_PLACE = 1 }
    "int *" "MPI_" { UNWEIGHTED = 10, WEIGHTS_EMPTY = 11 }
    "MPI_Status *" "MPI_" { STATUS_IGNORE = 0, STATUSES_IGNORE = 0 }
    "MPI_Comm_copy_attr_function *" "MPI_" { COMM_NULL_COPY_FN = 0, COMM_DUP_FN = 1 }
    "MPI_Comm_delete_attr_function *" "MPI_" { COMM_NULL_DELETE_FN = 0 }
}

/// Fortran has variables where C has special addresses. These are their names, shapes and offsets in
/// their common block, and the addresses that they stand for.
pub const SENTINELS: [(&str, &str, usize, i32); 6] = [
    ("MPI_BOTTOM", "", 0, BOTTOM),
    ("MPI_IN_PLACE", "", 4, IN_PLACE),
    ("MPI_UNWEIGHTED", "(1)", 8, UNWEIGHTED),
    ("MPI_WEIGHTS_EMPTY", "(1)", 12, WEIGHTS_EMPTY),
    ("MPI_STATUS_IGNORE", "(MPI_STATUS_SIZE)", 16, STATUS_IGNORE),
    ("MPI_STATUSES_IGNORE", "(MPI_STATUS_SIZE, 1)", 48, STATUSES_IGNORE),
];

/// The C name of the constant of `c_type` that has `value` and whose name contains `part`.
pub fn name_of(c_type: &str, part: &str, value: i32) -> Option<&'static str> {
    let mut constants = GROUPS.iter().filter(|group| group.0 == c_type).flat_map(|group| group.1);
    constants
        .find(|constant| constant.1 == value && constant.0.contains(part))
        .map(|constant| constant.0)
}
