//! `mpif.h`, and the source of the module `mpi`.

use crate::abi;
use crate::call::Call;
use crate::kind::{CHOICE, scalar};

/// Valid in both source forms: statements lie in columns 7 to 72, and none is continued.
pub fn mpif_h(calls: &[Call]) -> String {
    let mut lines = Vec::new();
    let mut constant =
        |name: &str, value| lines.push(format!("integer, parameter :: {name} = {value}"));
    for &(name, value) in
        abi::GROUPS.iter().filter(|(c_type, _)| !c_type.ends_with('*')).flat_map(|group| group.1)
    {
        // C's lengths include the terminator.
        constant(name, value - i32::from(name.starts_with("MPI_MAX_")));
    }
    constant("MPI_STATUS_SIZE", abi::F_STATUS_SIZE);
    constant("MPI_SOURCE", abi::F_SOURCE + 1);
    constant("MPI_TAG", abi::F_TAG + 1);
    constant("MPI_ERROR", abi::F_ERROR + 1);
    for (kind, bytes) in [("INTEGER", 4), ("ADDRESS", 8), ("OFFSET", 8), ("COUNT", 8)] {
        constant(&format!("MPI_{kind}_KIND"), bytes);
    }
    for name in ["MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"] {
        lines.push(format!("logical, parameter :: {name} = .false."));
    }
    for (name, shape, ..) in abi::SENTINELS {
        lines
            .extend([format!("integer {name}{shape}"), format!("common /rcoll_sentinels/ {name}")]);
    }
    for name in ["COMM_NULL_COPY_FN", "COMM_DUP_FN", "COMM_NULL_DELETE_FN"] {
        lines.push(format!("external MPI_{name}"));
    }
    for call in calls.iter().filter(|call| call.in_fortran) {
        if let Some(value) = function_type(call) {
            lines.extend(
                ["", "P"].map(|profiling| format!("{value}, external :: {profiling}{}", call.name)),
            );
        }
    }
    let lines: String = lines.iter().map(|line| format!("      {line}\n")).collect();
    format!("! The part of MPI that rcoll implements. Generated: do not edit.\n{lines}")
}

pub fn module(calls: &[Call]) -> String {
    let subroutines = calls.iter().filter(|call| call.in_fortran && function_type(call).is_none());
    let interfaces: String = subroutines
        .flat_map(|call| ["", "P"].map(|profiling| interface(profiling, call)))
        .collect();
    format!(
        "! Generated: do not edit.\nmodule mpi\n  implicit none\n  include 'mpif.h'\n  interface\n{interfaces}  end interface\nend module\n"
    )
}

/// What a call returns in Fortran, unless it is a subroutine there.
fn function_type(call: &Call) -> Option<&'static str> {
    call.value.as_deref().filter(|&value| value != "Int").map(|value| scalar(value, false).1)
}

fn interface(profiling: &str, call: &Call) -> String {
    let own = call.parameters.iter().map(|(name, kind)| (name.as_str(), kind.fortran.as_str()));
    let ierror = call.value.is_none().then_some(("ierror", "integer :: $"));
    let (mut names, mut declarations) = (Vec::new(), String::new());
    for (name, declaration) in own.chain(ierror).filter(|(_, declaration)| !declaration.is_empty())
    {
        names.push(name);
        if declaration == CHOICE {
            declarations += &format!("      !GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}\n");
        }
        declarations += &format!("      {}\n", declaration.replace('$', name));
    }
    let (name, names) = (&call.name, names.join(", &\n        "));
    format!(
        "    subroutine {profiling}{name}({names})\n      import\n{declarations}    end subroutine\n"
    )
}
