//! `mpi.h`.

use crate::abi;
use crate::call::Call;
use crate::kind::scalar;

pub fn mpi_h(calls: &[Call]) -> String {
    let mut constants = String::new();
    for (c_type, group) in abi::GROUPS {
        for (name, value) in *group {
            constants += &match *c_type {
                "int" if *value >= 0 => format!("#define {name} {value}\n"),
                "int" => format!("#define {name} ({value})\n"),
                _ => format!("#define {name} (({c_type}){value:#x})\n"),
            };
        }
        constants += "\n";
    }
    let prototypes = ["", "P"]
        .map(|profiling| calls.iter().map(|call| prototype(profiling, call)).collect::<String>());
    include_str!("mpi.h.in")
        .replace("@CONSTANTS@\n", &constants)
        .replace("@CALLS@", &prototypes.join("\n"))
}

fn prototype(profiling: &str, call: &Call) -> String {
    let parameters: Vec<_> =
        call.parameters.iter().map(|(name, kind)| kind.c.replace('$', name)).collect();
    let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
    let value = scalar(call.value.as_deref().unwrap_or("Int"), false).0;
    format!("{value} {profiling}{}({parameters});\n", call.name)
}
