//! Findings as a rule of a tuning file.

use std::collections::HashSet;
use std::fmt::Write;

use rcoll::problem::Shape;
use rcoll::transport::LinkKind;

use super::Finding;

/// The rule for exactly this shape, from one collective's findings by rising size.
pub fn rule(shape: &Shape, findings: &[Finding]) -> String {
    let Some(first) = findings.first() else { return String::new() };
    let places = &shape.places;
    let hosts = HashSet::<u32>::from_iter(places.iter().map(|place| place.host)).len();
    let crowded = places.iter().any(|place| place.crowded);
    let in_memory = hosts == 1 && shape.local_link == LinkKind::Memory;
    let link = if in_memory { "memory" } else { "network" };
    let mut text = format!(
        "\n[[rule]]\ncollective = \"{}\"\nranks = {}\nhosts = {hosts}\nlink = \"{link}\"\ncrowded = {crowded}\n",
        first.cell.collective,
        places.len(),
    );
    let cpus: Option<HashSet<u32>> = places.iter().map(|place| place.cpu).collect();
    if let Some(cpus) = cpus.filter(|_| crowded && hosts == 1) {
        let _ = writeln!(text, "cpus = {}", cpus.len());
    }
    let _ = writeln!(text, "from.0 = \"{}\"", first.recipe);
    for pair in findings.windows(2).filter(|pair| pair[0].recipe != pair[1].recipe) {
        // The change lies between two measured sizes.
        let from = pair[0].cell.bytes.saturating_mul(pair[1].cell.bytes).isqrt();
        let _ = writeln!(text, "from.{} = \"{}\"", spell(from), pair[1].recipe);
    }
    text
}

fn spell(bytes: usize) -> String {
    match bytes.trailing_zeros() {
        20.. => format!("{}MiB", bytes >> 20),
        10.. => format!("{}KiB", bytes >> 10),
        _ => bytes.to_string(),
    }
}
