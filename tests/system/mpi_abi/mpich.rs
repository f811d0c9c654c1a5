//! rcoll beside MPICH 5, which has the same standard ABI.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rcoll_tests::{LIMIT, Network, Process, built};

use super::prefix::{PREFIX, command, launch, source, tool, work};

/// The constants that only the calls which rcoll leaves out have a use for.
const LEFT_OUT: &str = "MPI_T_ MPI_WIN_ MPI_MODE_ MPI_LOCK_ MPI_SEEK_ MPI_COMBINER_ MPI_TYPE_ MPI_CONVERSION_ \
    MPI_ARGV MPI_ERRCODES_ MPI_BSEND_ MPI_BUFFER_ MPI_DISPLACEMENT_ MPI_NULL_ MPI_DUP_FN MPI_H_ABI MPI_ABI_ \
    MPI_MAX_DATAREP_ MPI_MAX_PORT_ MPI_MAX_PSET_ MPI_MAX_STRINGTAG_";

fn headers() -> [PathBuf; 2] {
    [PREFIX.join("include/mpi.h"), built::conda("mpich").join("include/mpi_abi.h")]
}

/// The macros and enumerators of the standard's in a header.
fn constants(header: &Path) -> BTreeSet<String> {
    let text = fs::read_to_string(header).unwrap();
    let named =
        text.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["#define", name, ..] | [name, "=", ..] => Some(name.to_owned()),
            _ => None,
        });
    named.filter(|name| name.starts_with("MPI_") && *name == name.to_uppercase()).collect()
}

/// The prototypes in rcoll's header, by name.
fn prototypes() -> Vec<(String, String)> {
    let text = fs::read_to_string(&headers()[0]).unwrap();
    let lines = text.lines().filter(|line| line.ends_with(");") && !line.starts_with("typedef"));
    lines.map(|line| (line.split([' ', '(']).nth(1).unwrap().into(), line.into())).collect()
}

#[test]
fn every_constant_and_layout_is_the_standard_one() {
    let [ours, theirs] = headers().map(|header| constants(&header));
    let is_left_out =
        |name: &&String| LEFT_OUT.split_whitespace().any(|start| name.starts_with(start));
    assert_eq!(Vec::from_iter(theirs.difference(&ours).filter(|name| !is_left_out(name))), [""; 0]);
    assert!(ours.len() > 200);

    // C++ can print a type: that of each constant, of each typedef, and of the status's fields.
    let types = "Aint Offset Count Status Comm Datatype Errhandler Group Info Op Request File Message Session Win \
        User_function User_function_c Comm_errhandler_function Comm_copy_attr_function Comm_delete_attr_function";
    let mut body = String::from_iter(
        ours.iter()
            .map(|name| format!("SHOW((long){name}) SHOW(typeid(true ? {name} : 0).name())\n")),
    );
    body.extend(types.split_whitespace().map(|name| format!("SHOW(typeid(MPI_{name}).name())\n")));
    body.extend(
        ["SOURCE", "TAG", "ERROR", "internal"]
            .map(|field| format!("SHOW(offsetof(MPI_Status, MPI_{field}))\n")),
    );
    let start = "#include <cstddef>\n#include <iostream>\n#include <typeinfo>\n#define SHOW(x) std::cout << #x \" \" << x << '\\n';";
    fs::write(
        work("show.cc"),
        format!(
            "{start}\nint main() {{ {body} SHOW(sizeof(MPI_Status)) SHOW(alignof(MPI_Status)) }}"
        ),
    )
    .unwrap();
    let [ours, theirs] = headers().map(|header| {
        Process::run(command("c++").arg("-include").arg(header).args(["show.cc", "-o", "show"]));
        Process::run(&mut command(work("show")))
    });
    assert_same_lines(&ours, &theirs, "the headers");
}

#[test]
fn every_prototype_is_the_standard_one() {
    // Naming a function needs MPICH to have declared it, and declaring it again needs the same type.
    let standard = prototypes().into_iter().filter(|(name, _)| !name.contains("MPIX_"));
    let checks = standard.map(|(name, line)| format!("void *has_{name} = {name};\n{line}\n"));
    fs::write(work("prototypes.c"), String::from_iter(checks)).unwrap();
    Process::run(
        command("cc").arg("-include").arg(&headers()[1]).args(["-fsyntax-only", "prototypes.c"]),
    );
}

#[test]
fn the_library_exports_what_the_header_declares_and_the_manual_lists() {
    let library = PREFIX.join("lib/libmpi_abi.so");
    assert!(
        Process::run(command("readelf").arg("-d").arg(&library))
            .contains("soname: [libmpi_abi.so.1]")
    );
    let symbols = Process::run(
        command("nm").args(["-D", "--defined-only", "--format=just-symbols"]).arg(library),
    );
    let exported =
        BTreeSet::from_iter(symbols.lines().filter(|name| name.contains("MPI")).map(String::from));
    assert_eq!(exported, prototypes().into_iter().map(|(name, _)| name).collect());

    let manual =
        fs::read_to_string(built::workspace().join("docs/mpi-abi.md")).unwrap().to_lowercase();
    let (covered, _) = manual.split_once("## what is not covered").unwrap();
    for (_, name) in
        exported.iter().filter(|name| name.starts_with('M')).filter_map(|name| name.split_once('_'))
    {
        let name = name.to_lowercase();
        let plain = name.trim_end_matches("_c").trim_end_matches("_x");
        let forms = [Some(plain), plain.strip_prefix('i'), plain.strip_suffix("_init")];
        let is_listed =
            |form| covered.contains(&format!("`{form}`")) || covered.contains(&format!("_{form}`"));
        assert!(forms.into_iter().flatten().any(is_listed), "the manual does not list {name}");
    }
}

#[test]
fn a_program_with_calls_that_are_out_of_scope_does_not_link() {
    let calls = ["MPI_Win_create", "MPI_File_open", "MPI_Intercomm_create", "MPI_Comm_spawn"];
    fs::write(
        work("beyond.c"),
        format!("void *calls[] = {{{}}};\nint main(void) {{}}", calls.join(", ")),
    )
    .unwrap();
    let ended =
        Process::start(tool("mpicc").arg("-include").arg(&headers()[1]).arg("beyond.c"), LIMIT)
            .wait();
    assert!(
        !ended.status.success()
            && calls.iter().all(|call| ended.stderr.contains(&format!("reference to `{call}'"))),
        "{ended}"
    );
}

#[test]
fn random_calls_give_the_same_results_on_both() {
    let mpich = built::conda("mpich");
    let sources = fs::read_dir(source("random")).unwrap().map(|entry| entry.unwrap().path());
    let mut cc = command("cc");
    cc.args(sources.filter(|path| path.extension().is_some_and(|extension| extension == "c")));
    cc.args(["-O1", "-Wall", "-Werror", "-DMPI_ABI", "-o", "random", "-I"])
        .arg(mpich.join("include"));
    Process::run(cc.arg("-L").arg(PREFIX.join("lib")).arg("-lmpi_abi"));

    // MPICH's launcher listens on every interface.
    let network = Network::new(1);
    for (ranks, transport, steps) in
        [(1, "shm", "300"), (2, "tcp", "600"), (3, "shm", "600"), (6, "shm", "300")]
    {
        let mut ours = launch(ranks, work("random"));
        ours.env("LD_LIBRARY_PATH", PREFIX.join("lib")).env("RCOLL_TRANSPORT", transport);
        let mut theirs = network.hosts[0].command(mpich.join("bin/mpiexec"));
        theirs.args(["-hosts", "127.0.0.1", "-n", &ranks.to_string()]).arg(work("random"));
        theirs.env("LD_LIBRARY_PATH", mpich.join("lib"));
        // Otherwise it spins, and ranks that share a core crawl.
        theirs
            .env("MPIR_CVAR_CH4_PROGRESS_THROTTLE", "true")
            .env("MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT", "1");

        let [ours, theirs] = [(ours, "rcoll\n"), (theirs, "MPICH\n")].map(|(mut job, library)| {
            let logs = tempfile::tempdir().unwrap();
            assert_eq!(
                Process::run(job.args([&ranks.to_string(), steps]).arg(logs.path())),
                library
            );
            String::from_iter(
                (0..ranks)
                    .map(|rank| fs::read_to_string(logs.path().join(rank.to_string())).unwrap()),
            )
        });
        assert_eq!(ours.matches("the end").count(), ranks);
        assert_same_lines(&ours, &theirs, &format!("the logs of {ranks} ranks"));
    }
}

#[track_caller]
fn assert_same_lines(ours: &str, theirs: &str, what: &str) {
    let [ours, theirs] = [ours, theirs].map(|text| Vec::from_iter(text.lines()));
    if let Some(line) =
        (0..ours.len().max(theirs.len())).find(|&line| ours.get(line) != theirs.get(line))
    {
        let before = ours[line.saturating_sub(12)..line].join("\n");
        panic!(
            "{what} differ after\n{before}\nrcoll: {:?}\nMPICH: {:?}",
            ours.get(line),
            theirs.get(line)
        );
    }
}
