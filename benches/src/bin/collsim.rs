//! Simulates allreduce on clusters, and compares the default with flat algorithms.
//!
//!     collsim 64x16 125x8 --plot docs/simulated.svg

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use rcoll::Collective;
use rcoll::select::Tuning;
use rcoll_benches::tuner::{Cell, Cluster, Machine};
use rcoll_benches::{Result, exit_code};
use rcoll_transports::sim::{Model, Path};

const FLAT: [&str; 3] = ["recursive_doubling", "rabenseifner", "ring"];

/// Times allreduce on the simulator's reference model, at the powers of two from 8 B on.
///
/// For each size it prints the microseconds of the default; of the best of flat recursive doubling,
/// Rabenseifner and ring; of the two-level form with one leader a host; and of a lower bound.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// Such as 64x16, for 64 hosts with 16 ranks each.
    #[arg(required = true, value_name = "HOSTSxRANKS")]
    clusters: Vec<String>,
    /// The largest size, in bytes.
    #[arg(long, default_value_t = 64 << 20, value_parser = clap::value_parser!(u32).range(8..=1 << 30))]
    most: u32,
    /// Draws the times into this SVG file.
    #[arg(long)]
    plot: Option<PathBuf>,
}

/// The names and colours of a [`Row`]'s times.
const SERIES: [(&str, &str); 4] = [
    ("rcoll's default", "#d55e00"),
    ("best flat algorithm", "#0072b2"),
    ("one leader a host", "#009e73"),
    ("lower bound", "#777777"),
];

struct Row {
    bytes: usize,
    micros: [f64; 4],
}

/// Microseconds that no allreduce can beat. Some host has to send 2n(h − 1)/h bytes through its card,
/// and the last of them must still cross the network. Of the 2n(p − 1) bytes that all ranks send,
/// what does not go through cards goes through the ranks' own ports.
fn lower_bound(cluster: &Cluster, bytes: usize) -> f64 {
    let Model { network, memory, .. } = Model::REFERENCE;
    let (hosts, ranks) = (cluster.hosts as f64, (cluster.hosts * cluster.each) as f64);
    let cards = 2.0 * (hosts - 1.0) / (hosts * network.bandwidth);
    let all = 2.0 * (ranks - 1.0) / (hosts * network.bandwidth + ranks * memory.bandwidth);
    let Path { latency, overhead, .. } = if cluster.hosts > 1 { network } else { memory };
    let (trip, bytes) = ((latency + 2 * overhead).as_secs_f64(), bytes as f64);
    1e6 * (trip + bytes * cards).max(bytes * all)
}

fn sweep(cluster: &mut Cluster, most: usize) -> Result<Vec<Row>> {
    let (ranks, tables) = (cluster.hosts * cluster.each, &Tuning::default());
    let ring_at_least = 2e6 * (ranks - 1) as f64 * Model::REFERENCE.memory.latency.as_secs_f64();
    let (mut rows, mut doubling_has_lost) = (Vec::new(), false);
    println!(
        "{}x{}: bytes, default, best flat, one leader, lower bound",
        cluster.hosts, cluster.each
    );
    for bytes in (3..=most.ilog2()).map(|bits| 1 << bits) {
        let cell = Cell { collective: Collective::ALLREDUCE, bytes };
        let mut time = |tuning: Tuning| Result::Ok(1e6 * cluster.time(cell, &tuning)?);
        let default = time(tables.clone())?;
        let leader = time(cell.forcing(tables, "two_level")?)?;

        // An algorithm is not simulated where it cannot be the best, which saves most of the time.
        let mut flat = [f64::INFINITY; 3];
        flat[1] = time(cell.forcing(tables, FLAT[1])?)?;
        if !doubling_has_lost {
            flat[0] = time(cell.forcing(tables, FLAT[0])?)?;
            doubling_has_lost = flat[0] > 3.0 * flat[1];
        }
        if ring_at_least < flat[0].min(flat[1]) {
            flat[2] = time(cell.forcing(tables, FLAT[2])?)?;
        }
        let (best, name) = flat.into_iter().zip(FLAT).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();

        let bound = lower_bound(cluster, bytes);
        let ratio = best / default;
        println!(
            "{bytes:>9} {default:>9.1} {best:>9.1} {leader:>9.1} {bound:>9.1}  {ratio:.2}x {name}"
        );
        rows.push(Row { bytes, micros: [default, best, leader, bound] });
    }
    for (series, (name, _)) in SERIES.iter().enumerate().skip(1) {
        let ratios = rows.iter().map(|row| row.micros[series] / row.micros[0]);
        let mean = (ratios.clone().map(f64::ln).sum::<f64>() / rows.len() as f64).exp();
        let least = ratios.fold(f64::INFINITY, f64::min);
        println!("{name} over the default: geometric mean {mean:.3}x, least {least:.2}x");
    }
    Ok(rows)
}

/// One panel of the plot, 440 by 330, with logarithmic axes.
fn panel(svg: &mut String, title: &str, rows: &[Row]) -> std::fmt::Result {
    let bits = rows.len().max(2) as f64 - 1.0;
    let decades = rows.iter().flat_map(|row| row.micros).fold(10.0, f64::max).log10().ceil();
    let x = |bytes: usize| 60.0 + 360.0 * (f64::from(bytes.ilog2()) - 3.0) / bits;
    let y = |micros: f64| 295.0 - 260.0 * micros.max(1.0).log10() / decades;
    writeln!(
        svg,
        r#"<text x="240" y="20" text-anchor="middle" font-weight="bold">{title}</text>"#
    )?;
    for decade in 0..=decades as u32 {
        let (y, unit) = (y(10f64.powi(decade as i32)), ["µs", "ms", "s"][decade as usize / 3]);
        let label = 10u32.pow(decade % 3);
        writeln!(svg, r##"<path d="M60 {y:.0}H420" stroke="#ddd"/>"##)?;
        writeln!(svg, r#"<text x="54" y="{y:.0}" dy="4" text-anchor="end">{label} {unit}</text>"#)?;
    }
    for Row { bytes, .. } in rows.iter().skip(3).step_by(4) {
        let (x, thousands) = (x(*bytes), bytes.ilog2() / 10);
        let (label, unit) =
            (bytes >> (10 * thousands), ["B", "KiB", "MiB", "GiB"][thousands as usize]);
        writeln!(svg, r#"<text x="{x:.0}" y="313" text-anchor="middle">{label} {unit}</text>"#)?;
    }
    for (series, (name, colour)) in SERIES.iter().enumerate() {
        let points =
            rows.iter().map(|row| format!("{:.1},{:.1}", x(row.bytes), y(row.micros[series])));
        let (points, line) = (Vec::from_iter(points).join(" "), 52 + 16 * series);
        writeln!(
            svg,
            r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>"#
        )?;
        writeln!(svg, r#"<text x="70" y="{line}" fill="{colour}">{name}</text>"#)?;
    }
    Ok(())
}

fn run() -> Result {
    let options = Options::parse();
    let clusters = options.clusters.iter().map(|text| text.parse::<Cluster>());
    let clusters = clusters.collect::<std::result::Result<Vec<_>, _>>()?;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {} 330\" font-family=\"sans-serif\" \
         font-size=\"12\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n",
        440 * clusters.len()
    );
    for (index, mut cluster) in clusters.into_iter().enumerate() {
        let rows = sweep(&mut cluster, options.most as usize)?;
        let title =
            format!("Simulated allreduce, {} hosts × {} ranks", cluster.hosts, cluster.each);
        writeln!(svg, r#"<g transform="translate({})">"#, 440 * index)?;
        panel(&mut svg, &title, &rows)?;
        svg += "</g>\n";
    }
    if let Some(path) = options.plot {
        std::fs::write(&path, svg + "</svg>\n")
            .map_err(|error| format!("{}: {error}", path.display()))?;
    }
    Ok(())
}

fn main() -> ExitCode {
    exit_code(run())
}
