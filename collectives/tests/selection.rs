//! Tuning files, `RCOLL_ALGO`, and what `explain` says.

use std::sync::Arc;

use rcoll::algorithms::{names, parameters};
use rcoll::problem::{Folding, Problem, Shape};
use rcoll::select::{Choice, Planner, Tuning};
use rcoll::transport::{LinkKind, Place};
use rcoll::{Collective, Result};

const FILE: &str = r#"format = 1

[[rule]]
collective = "allreduce"
ranks = "4-8"
link = "memory"
from.1KiB = "ring"
from.1MiB = "ring_segmented(tile=256KiB)"

[[rule]]
collective = "allreduce"
hosts = "2-"
ranks_per_host = 3
from.0 = "two_level(across=flat)"

[[rule]]
collective = "allgatherv"
from = { 0 = "bruck" }
"#;

fn choice(
    tuning: &Tuning,
    collective: Collective,
    (hosts, each): (u32, u32),
    bytes: usize,
    commutative: bool,
) -> Choice {
    let places =
        (0..hosts * each).map(|rank| Place { host: rank / each, ..Place::default() }).collect();
    let local_link = LinkKind::Memory;
    let shape = Shape { rank: 2, places, local_link, offloaded_barrier: false, neighbors: None };
    let blocks = Vec::from_iter((0..shape.places.len()).map(|rank| rank..rank + 1));
    let problem = Problem {
        turn: 0,
        collective,
        count: bytes,
        element: 1,
        root: 0,
        in_place: true,
        folding: (collective == Collective::ALLREDUCE).then_some(Folding {
            commutative,
            wide: 1,
            finishes: false,
        }),
        sends: &[],
        receives: &blocks,
    };
    Planner::new(shape, Arc::new(tuning.clone())).explain(&problem)
}

fn allreduce(tuning: &Tuning, shape: (u32, u32), bytes: usize) -> Choice {
    choice(tuning, Collective::ALLREDUCE, shape, bytes, true)
}

fn file(text: &str) -> Result<Tuning> {
    Tuning::from_toml("mine.toml", text)
}

#[track_caller]
fn says(text: impl ToString, words: &str) {
    assert!(text.to_string().contains(words), "{:?} does not say {words:?}", text.to_string());
}

#[test]
fn the_first_rule_that_fits_decides() {
    let tuning = &file(FILE).unwrap();
    assert_eq!(allreduce(tuning, (1, 4), 1024).recipe(), "ring");
    assert_eq!(allreduce(tuning, (1, 8), 1 << 20).recipe(), "ring_segmented(tile=256KiB)");
    says(allreduce(tuning, (1, 8), (1 << 20) - 1), "from line 7 of mine.toml");
    says(allreduce(tuning, (4, 3), 8), "stage: allreduce among 4 ranks: flat");
    for (shape, bytes) in [((1, 4), 1023), ((1, 9), 1024), ((1, 3), 1024), ((2, 2), 1024)] {
        says(allreduce(tuning, shape, bytes), "built-in");
    }
    assert_eq!(choice(tuning, Collective::ALLGATHERV, (1, 4), 4, true).algorithm(), "bruck");
    says(choice(tuning, Collective::ALLGATHER, (1, 4), 4, true), "built-in");
}

#[test]
fn what_cannot_apply_gives_way() {
    says(choice(&file(FILE).unwrap(), Collective::ALLREDUCE, (1, 4), 1024, false), "built-in");
    let forced = &Tuning::default().forcing("allreduce:ring").unwrap();
    assert!(allreduce(forced, (1, 4), 8).is_forced());
    let ordered = choice(forced, Collective::ALLREDUCE, (1, 4), 8, false);
    assert!(!ordered.is_forced());
    says(ordered, "not ring, as it needs a commutative operator");
    says(
        allreduce(&forced.clone().reproducible(true), (1, 4), 8),
        "not ring, as reproducible mode",
    );
}

#[test]
fn forcing_a_collective_covers_its_variants_unless_they_are_named() {
    let both = &Tuning::default().forcing("allgather:ring").unwrap();
    assert_eq!(choice(both, Collective::ALLGATHERV, (1, 4), 4, true).algorithm(), "ring");
    let each = &Tuning::default().forcing("allgather:ring,allgatherv:bruck").unwrap();
    assert_eq!(choice(each, Collective::ALLGATHERV, (1, 4), 4, true).algorithm(), "bruck");
}

#[test]
fn a_bad_algorithm_gets_an_error_that_says_what_is_right() {
    let deep = format!("allreduce:{}flat{}", "two_level(across=".repeat(5000), ")".repeat(5000));
    for (text, words) in [
        ("allreduce:rung", "`rung` is no algorithm for allreduce; they are flat, direct,"),
        ("bcast:chain", "`bcast` is no collective; they are barrier, broadcast,"),
        ("ring", "like allreduce:ring"),
        ("allreduce=ring", "like allreduce:ring"),
        ("allreduce:ring,allreduce:flat", "given twice"),
        ("allreduce:ring(radix=2)", "ring has no parameter `radix`; it has tile, window"),
        ("broadcast:knomial(radix=1)", "a number from 2"),
        ("broadcast:knomial(radix=2", "must end with `)`"),
        ("broadcast:knomial(4)", "name=value"),
        ("allreduce:two_level(up=ring)", "no algorithm for reduce"),
        ("allreduce:two_level(up=chain(tile=8))", "outermost"),
        ("tile=0", "at least 1 byte"),
        ("tile=64KB", "like 512, 64KiB"),
        ("tile=99999999999999GiB", "is no size"),
        ("window=65", "from 1 to 64"),
        (&deep, "at most 8 deep"),
    ] {
        let error = Tuning::default().forcing(text).unwrap_err();
        says(&error, "RCOLL_ALGO");
        says(error, words);
    }
}

#[test]
fn extreme_parameters_plan() {
    let most = usize::MAX;
    for collective in [
        Collective::BARRIER,
        Collective::BROADCAST,
        Collective::ALLREDUCE,
        Collective::ALLGATHER,
        Collective::ALLTOALL_IN_PLACE,
    ] {
        for name in names(collective) {
            let number =
                parameters(collective, name).unwrap().number.map(|key| format!("{key}={most},"));
            let text =
                format!("{collective}:{name}({}tile={most},window=64)", number.unwrap_or_default());
            let chosen =
                choice(&Tuning::default().forcing(&text).unwrap(), collective, (3, 2), 100, true);
            assert_eq!(chosen.is_forced(), name != "offload", "{text}");
        }
    }
}

#[test]
fn a_bad_file_gets_an_error_with_the_line() {
    for (right, wrong, words) in [
        ("format = 1", "format = 2", "line 1: this rcoll reads format 1, not format 2"),
        ("format = 1", "", "missing field `format`"),
        ("\"4-8\"", "\"8-4\"", "line 5: \"8-4\" is no count or range"),
        ("ranks_per_host = 3", "ranks_per_host = -3", "line 13: -3 is no count or range"),
        ("\"memory\"", "\"shm\"", "line 6: unknown variant `shm`, expected `memory` or `network`"),
        ("hosts =", "nodes =", "line 12: unknown field `nodes`"),
        ("\"ring\"", "\"rung\"", "line 7: `rung` is no algorithm for allreduce"),
        ("\"ring\"", "ring", "line 7: "),
        ("from.1MiB", "from.1MB", "line 8: `1MB` is no size"),
        ("from.1MiB", "from.1024", "two entries from 1024 bytes"),
        ("\"allgatherv\"", "\"send\"", "line 17: `send` is no collective"),
    ] {
        let error = file(&FILE.replace(right, wrong)).unwrap_err();
        says(&error, "RCOLL_TUNING=\"mine.toml\"");
        says(error, words);
    }
}

#[test]
fn files_are_read_as_editors_save_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("tuning.toml");
    let read = |bytes: &[u8]| {
        std::fs::write(path, bytes).unwrap();
        Tuning::from_file(path)
    };
    let windows = format!("\u{feff}# Mine\r\n{}", FILE.replace('\n', " \t\r\n"));
    assert_eq!(read(windows.as_bytes()).unwrap().digest(), file(FILE).unwrap().digest());
    says(read(b"format = 1\n# caf\xe9\n").unwrap_err(), "line 2: the text is not UTF-8");
    says(read(&vec![b'#'; 2 << 20]).unwrap_err(), "at most 1 MiB");
    says(read(format!("x = {}", "[".repeat(100_000)).as_bytes()).unwrap_err(), "line 1");
    says(Tuning::from_file(folder.path().join("absent")).unwrap_err(), "cannot read the file");
}

#[test]
fn the_digest_tells_settings_apart_but_not_spellings() {
    let forcing = |text| Tuning::default().forcing(text).unwrap();
    assert_eq!(
        forcing("scan:chain,allreduce:ring(tile=1024)").digest(),
        forcing(" allreduce : ring( tile = 1KiB ), scan:chain, ").digest()
    );
    assert_eq!(forcing("").digest(), Tuning::default().digest());
    let all = [
        Tuning::default(),
        Tuning::default().reproducible(true),
        forcing("allreduce:ring"),
        forcing("allgather:ring"),
        forcing("tile=8"),
        forcing("window=8"),
        file(FILE).unwrap(),
        file(&FILE.replace("4-8", "4-9")).unwrap(),
        file(&FILE.replace("across=flat", "across=ring")).unwrap(),
    ];
    assert_eq!(
        std::collections::BTreeSet::from_iter(all.iter().map(Tuning::digest)).len(),
        all.len()
    );
}

#[test]
fn the_manual_names_every_algorithm_and_parameter() {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/algorithms.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    for &collective in Collective::ALL {
        for name in names(collective) {
            let parameters = parameters(collective, name).unwrap();
            for word in
                parameters.stages.iter().map(|stage| stage.0).chain(parameters.number).chain([name])
            {
                assert!(manual.contains(&format!("`{word}`")), "{collective}: {word}");
            }
        }
    }
}
