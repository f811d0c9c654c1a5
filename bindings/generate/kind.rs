//! What each parameter type of `src/arguments.rs` is in C and in Fortran.

/// How an argument reaches the Rust function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    /// A number or a handle.
    Value,
    /// A pointer to numbers, handles or statuses.
    Pointer,
    /// A bare address: a buffer or a function.
    Address,
    /// A string. Fortran adds its length after the last argument.
    Text,
}

/// A parameter type, in one variant of a call.
#[derive(Clone, PartialEq, Eq)]
pub struct Kind {
    pub passing: Passing,
    /// The C declaration, with `$` for the name.
    pub c: String,
    /// The Fortran declaration likewise, or empty if Fortran has no such argument.
    pub fortran: String,
    /// The bits of one number in C and in Fortran.
    pub bits: (u32, u32),
}

/// The declaration of a buffer, which may have any type and rank.
pub const CHOICE: &str = "type(*) :: $(*)";

/// The C and Fortran types of a number or a handle.
pub fn scalar(name: &str, large: bool) -> (String, &'static str) {
    const ADDRESS: &str = "integer(MPI_ADDRESS_KIND)";
    let (c, fortran) = match (name, large) {
        ("Int" | "Keyval", _) | ("Count" | "Displacement", false) => ("int", "integer"),
        ("Flag", _) => ("int", "logical"),
        ("Seconds", _) => ("double", "double precision"),
        ("Count" | "Bytes", true) => ("MPI_Count", "integer(MPI_COUNT_KIND)"),
        ("Aint", _) | ("Displacement", true) | ("Bytes", false) => ("MPI_Aint", ADDRESS),
        ("Value", _) => ("void *", ADDRESS),
        ("Comm" | "Datatype" | "Errhandler" | "Group" | "Info" | "Op" | "Request", _) => {
            return (format!("MPI_{name}"), "integer");
        }
        _ => panic!("{name} is no type that C can pass"),
    };
    (c.into(), fortran)
}

impl Kind {
    /// The Rust type `name`, in the `large`-count variant of a call or in the plain one.
    pub fn of(name: &str, large: bool) -> Kind {
        use Passing::{Address, Pointer, Text, Value};
        const EXTERNAL: &str = "external :: $";
        const INTEGERS: &str = "integer :: $(*)";
        let (passing, c, fortran) = match name {
            "Input" => (Address, "const void *$", CHOICE),
            "Output" => (Address, "void *$", CHOICE),
            "Argc" => (Address, "int *$", ""),
            "Argv" => (Address, "char ***$", ""),
            "UserFunction" if large => (Address, "MPI_User_function_c *$", EXTERNAL),
            "UserFunction" => (Address, "MPI_User_function *$", EXTERNAL),
            "HandlerFunction" => (Address, "MPI_Comm_errhandler_function *$", EXTERNAL),
            "CopyFunction" => (Address, "MPI_Comm_copy_attr_function *$", EXTERNAL),
            "DeleteFunction" => (Address, "MPI_Comm_delete_attr_function *$", EXTERNAL),
            "YieldFunction" => (Address, "void (*$)(void)", EXTERNAL),
            "Text" => (Text, "const char *$", "character(*), intent(in) :: $"),
            "TextOut" => (Text, "char *$", "character(*) :: $"),
            "StatusIn" => (Pointer, "const MPI_Status *$", INTEGERS),
            "StatusOut" => (Pointer, "MPI_Status *$", INTEGERS),
            "Ranges" => (Pointer, "int $[][3]", INTEGERS),
            // A compiler would take `[]` to mean that `MPI_UNWEIGHTED` must point somewhere.
            "Weights" => (Pointer, "const int *$", INTEGERS),
            "WeightsOut" => (Pointer, "int *$", INTEGERS),
            "Level" => (Value, "int $, ...", "integer, intent(in) :: $"),
            "Out<Value>" => {
                return Kind { bits: (64, 64), ..Kind::plain(Pointer, "void *$", CHOICE) };
            }
            _ => return Kind::of_scalars(name, large),
        };
        Kind::plain(passing, c, fortran)
    }

    fn plain(passing: Passing, c: &str, fortran: &str) -> Kind {
        Kind { passing, c: c.into(), fortran: fortran.into(), bits: (32, 32) }
    }

    fn of_scalars(name: &str, large: bool) -> Kind {
        let (container, item) = name.trim_end_matches('>').split_once('<').unwrap_or(("", name));
        let (c, fortran) = scalar(item, large);
        let bits =
            (if c == "int" { 32 } else { 64 }, if fortran.contains("KIND") { 64 } else { 32 });
        let (c, fortran) = match container {
            "" => (format!("{c} $").replace("* ", "*"), format!("{fortran}, intent(in) :: $")),
            "Out" | "InOut" => (format!("{c} *$"), format!("{fortran} :: $")),
            "List" => (format!("const {c} $[]"), format!("{fortran}, intent(in) :: $(*)")),
            "ListOut" => (format!("{c} $[]"), format!("{fortran} :: $(*)")),
            _ => panic!("{name} is no type that C can pass"),
        };
        let passing = if container.is_empty() { Passing::Value } else { Passing::Pointer };
        Kind { passing, c, fortran, bits }
    }
}
