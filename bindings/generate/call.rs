//! Reads the calls of a module, and spells out their variants.

use quote::ToTokens;
use syn::{FnArg, Item, ReturnType, Signature, Visibility};

use crate::kind::Kind;

/// The calls whose large-count variant has an older name too, which Fortran has as well.
const WITH_X: [&str; 5] =
    ["get_elements", "status_set_elements", "type_get_extent", "type_get_true_extent", "type_size"];

/// One exported name, and its profiling twin.
pub struct Call {
    /// As in C: `MPI_Iallreduce_c`.
    pub name: String,
    /// The Rust function.
    pub path: String,
    pub parameters: Vec<(String, Kind)>,
    /// What the Rust function is given, in terms of the parameters and of `language`.
    pub arguments: Vec<String>,
    /// The type of its value, if that is not an error code.
    pub value: Option<String>,
    pub in_fortran: bool,
}

/// A form of a call: what goes before and after its name, its further parameters, and its `Form`.
type Form = (&'static str, &'static str, &'static [(&'static str, &'static str)], &'static str);

/// The forms that a call has if its last parameter is of this type.
fn forms(last: &str) -> Option<&'static [Form]> {
    const REQUEST: (&str, &str) = ("request", "Out<Request>");
    const PLAIN: Form = ("", "", &[], "Blocking(StatusOut::IGNORE)");
    const STATUS: Form = ("", "", &[("status", "StatusOut")], "Blocking(status)");
    const STARTED: Form = ("i", "", &[REQUEST], "Mode::Nonblocking(request)");
    const PLANNED: Form = ("", "_init", &[REQUEST], "Mode::Persistent(Info::NULL, request)");
    const HINTED: Form =
        ("", "_init", &[("info", "Info"), REQUEST], "Mode::Persistent(info, request)");
    match last.strip_prefix("impl")? {
        "CollectiveForm" => Some(&[PLAIN, STARTED, HINTED]),
        "SendForm" => Some(&[PLAIN, STARTED, PLANNED]),
        "ReceiveForm" => Some(&[STATUS, STARTED, PLANNED]),
        "SendrecvForm" => Some(&[STATUS, STARTED]),
        _ => None,
    }
}

pub fn in_module(module: &str, source: &syn::File) -> Vec<Call> {
    let signatures = source.items.iter().filter_map(|item| match item {
        Item::Fn(function) if matches!(function.vis, Visibility::Public(_)) => Some(&function.sig),
        _ => None,
    });
    signatures.flat_map(|signature| variants(module, signature)).collect()
}

fn text(tokens: impl ToTokens) -> String {
    tokens.into_token_stream().to_string().replace(' ', "")
}

fn variants(module: &str, signature: &Signature) -> Vec<Call> {
    let function = signature.ident.to_string();
    let mut parameters: Vec<(String, String)> = (signature.inputs.iter())
        .filter_map(|input| match input {
            FnArg::Typed(input) => {
                Some((text(&input.pat).trim_start_matches('_').into(), text(&input.ty)))
            }
            FnArg::Receiver(_) => None,
        })
        .collect();
    let forms = parameters.last().and_then(|(_, last)| forms(last));
    parameters.pop_if(|_| forms.is_some());
    let arguments: Vec<String> = parameters.iter().map(|(name, _)| name.clone()).collect();
    parameters.retain(|(_, kind)| kind != "Language");
    let value = match &signature.output {
        ReturnType::Type(_, value) => Some(text(value)).filter(|value| value != "Result"),
        ReturnType::Default => panic!("{function} returns nothing"),
    };

    let mut widths = vec![("", false)];
    if parameters.iter().any(|(_, kind)| Kind::of(kind, false) != Kind::of(kind, true)) {
        widths.push(("_c", true));
    }
    if WITH_X.contains(&function.as_str()) {
        widths.push(("_x", true));
    }

    let prefix = if module == "extensions" { "MPIX" } else { "MPI" };
    let mut calls = Vec::new();
    for &(before, after, further, form) in forms.unwrap_or(&[("", "", &[], "")]) {
        for &(suffix, large) in &widths {
            let mut name = format!("{before}{function}{after}{suffix}");
            name[..1].make_ascii_uppercase();
            let own = parameters.iter().map(|(name, kind)| (name.as_str(), kind.as_str()));
            calls.push(Call {
                name: format!("{prefix}_{name}"),
                path: format!("crate::calls::{module}::{function}"),
                parameters: (own.chain(further.iter().copied()))
                    .map(|(name, kind)| (name.into(), Kind::of(kind, large)))
                    .collect(),
                arguments: arguments.iter().cloned().chain(forms.map(|_| form.into())).collect(),
                value: value.clone(),
                in_fortran: suffix != "_c" && module != "conversions",
            });
        }
    }
    calls
}
