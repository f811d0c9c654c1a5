//! The exported functions, which turn what C or Fortran passes into a call's arguments.

use crate::call::Call;
use crate::kind::{Kind, Passing};

pub fn points(calls: &[Call]) -> String {
    let mut source = String::new();
    for call in calls {
        for name in [call.name.clone(), format!("P{}", call.name)] {
            source += &from_c(&name, call);
            if call.in_fortran {
                source += &from_fortran(&format!("{}_", name.to_lowercase()), call);
            }
        }
    }
    source
}

fn from_c(symbol: &str, call: &Call) -> String {
    let (mut parameters, mut body) = (Vec::new(), String::from("let language = Language::C;"));
    for (name, Kind { passing, bits: (bits, _), .. }) in &call.parameters {
        let (raw, argument) = match passing {
            Passing::Value => (format!("i{bits}"), format!("Scalar::from_word({name} as i64)")),
            Passing::Pointer => {
                ("Address".into(), format!("Pointer::new({name}, &{name:?}, {bits})"))
            }
            Passing::Address => ("Address".into(), name.clone()),
            Passing::Text => ("Address".into(), format!("Text::new({name}, &{name:?}, None)")),
        };
        parameters.push(format!("{name}: {raw}"));
        body += &format!("let {name} = {argument};");
    }
    let (value, result) = invocation(call);
    function(symbol, &parameters, value, &(body + &result))
}

fn from_fortran(symbol: &str, call: &Call) -> String {
    let (mut parameters, mut lengths) = (Vec::new(), Vec::new());
    let mut body = String::from("let language = Language::Fortran;");
    for (name, Kind { passing, fortran, bits: (_, bits), .. }) in &call.parameters {
        if fortran.is_empty() {
            body += &format!("let {name} = std::ptr::null_mut();");
            continue;
        }
        parameters.push(format!("{name}: Address"));
        let argument = match passing {
            Passing::Value => format!("Scalar::from_word({name}.cast::<i{bits}>().read() as i64)"),
            Passing::Pointer => {
                format!("Pointer::new(fortran::address({name}), &{name:?}, {bits})")
            }
            Passing::Address => format!("fortran::address({name})"),
            Passing::Text => {
                lengths.push(format!("{name}_length: usize"));
                format!("Text::new({name}, &{name:?}, Some({name}_length))")
            }
        };
        body += &format!("let {name} = {argument};");
    }
    let (mut value, mut result) = invocation(call);
    if call.value.is_none() {
        parameters.push("ierror: *mut i32".into());
        (value, result) = ("()", format!("ierror.write({result})"));
    }
    function(symbol, &[parameters, lengths].concat(), value, &(body + &result))
}

/// The type that C gets back, and the expression that makes the call.
fn invocation(call: &Call) -> (&'static str, String) {
    let direct = format!("{}({})", call.path, call.arguments.join(", "));
    match call.value.as_deref() {
        Some("Seconds") => ("f64", direct),
        Some("Int") => ("i32", direct),
        Some(_) => ("i64", format!("{direct}.to_word()")),
        None => {
            let comm = call.parameters.iter().find(|(_, kind)| kind.c == "MPI_Comm $");
            let comm = comm.map_or("Comm::NULL", |(name, _)| name);
            ("i32", format!("enter({:?}, {comm}, move || {direct})", call.name))
        }
    }
}

fn function(symbol: &str, parameters: &[String], value: &str, body: &str) -> String {
    let parameters = parameters.join(", ");
    format!(
        "#[unsafe(no_mangle)]\npub unsafe extern \"C\" fn {symbol}({parameters}) -> {value} {{\n    unsafe {{ {body} }}\n}}\n"
    )
}
