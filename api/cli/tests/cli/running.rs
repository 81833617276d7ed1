//! `demo`, `run`, `env` and `doctor`.

use std::fs;

use crate::assert_has;
use crate::common::{Home, OXALIS};

#[test]
fn the_demo_verifies_its_result_and_prints_ordered_timestamps() {
    let text = Home::new().ok(&["demo"]);
    assert_has(&text, "results are correct");
    let times = |name| -> Vec<f64> {
        let line =
            text.lines().find(|line| line.get(6..).is_some_and(|rest| rest.starts_with(name))).unwrap();
        line[14..].split_whitespace().take(4).map(|word| word.parse().unwrap()).collect()
    };
    let (triple, add) = (times("triple"), times("add"));
    assert!(triple.is_sorted() && add.is_sorted() && triple[3] <= add[2], "{text}");
}

#[test]
fn run_shows_the_program_one_driver_and_passes_on_its_status() {
    let home = Home::new();
    let script = r#"head -c 4 "$(cat "$OCL_ICD_VENDORS"/*)"; echo " $1"; exit 7"#;
    assert_eq!(home.run(&["run", "sh", "-c", script, "sh", "--help"]), (7, "\x7fELF --help\n".into()));
    assert_eq!(home.run(&["run", "--", "./absent"]).0, 127);
}

#[test]
fn a_damaged_copy_of_the_library_is_replaced() {
    let home = Home::new();
    let script = r#"cat "$OCL_ICD_VENDORS"/*"#;
    let library = home.ok(&["run", "sh", "-c", script]);
    fs::write(library.trim_end(), "damaged").unwrap();
    home.ok(&["run", "true"]);
    assert!(fs::read(library.trim_end()).unwrap().starts_with(b"\x7fELF"));
}

#[test]
fn run_needs_no_usable_home() {
    let home = Home::new();
    home.write("file", "");
    let script = r#"HOME=$PWD/file TMPDIR=$PWD "$0" env --format plain"#;
    assert_has(&home.ok(&["run", "sh", "-c", script, OXALIS]), "/oxalis-library-");
}

#[test]
fn env_quotes_its_folder_for_the_shell() {
    let home = Home::new();
    let script = r#"unset OCL_ICD_VENDORS; eval "$("$0" env)"; ls "$OCL_ICD_VENDORS""#;
    assert_eq!(home.ok(&["run", "sh", "-c", script, OXALIS]), "oxalis.icd\n");
}

#[test]
fn doctor_runs_a_kernel_and_names_a_broken_registration() {
    let home = Home::new();
    home.write("vendors/gone.icd", "/absent/libgone.so\n");
    let (code, text) = home.run(&["run", "env", "OCL_ICD_VENDORS=vendors", OXALIS, "doctor"]);
    assert_eq!(code, 1);
    assert_has(&text, "ran a kernel");
    assert_has(&text, "remedy: reinstall that driver, or remove vendors/gone.icd");
}
