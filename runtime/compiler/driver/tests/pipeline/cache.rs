use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use oxalis_driver::{Cache, Compiler, Config};

use crate::run;

const SOURCE: &[u8] = b"#include \"step.h\"
constant int table[] = {BASE, 0};
constant int *constant start = table;
kernel void k(global int *out) { out[get_global_id(0)] = *start + STEP * get_global_id(0); }";

fn cache(root: &Path) -> Cache {
    Cache { dir: root.join("cache"), max_bytes: 40 * 4096 }
}

fn compiler(root: &Path) -> Compiler {
    Compiler::new(Config { cache: Some(cache(root)), ..Config::default() })
}

fn count_from(root: &Path, base: i32) -> [i32; 3] {
    let options = format!("-DBASE={base} -I \"{}\"", root.display());
    run(&compiler(root).build(SOURCE, &options).unwrap().binary, "k")
}

fn with_step(step: i32) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("step.h"), format!("#define STEP {step}")).unwrap();
    root
}

#[test]
fn options_and_headers_are_part_of_the_key() {
    let root = with_step(1);
    let root = root.path();
    assert_eq!(count_from(root, 5), [5, 6, 7]);
    let cold = cache(root).usage().unwrap();
    assert_eq!(count_from(root, 5), [5, 6, 7]);
    assert!(cold.entries > 0 && cache(root).usage().unwrap() == cold);
    assert_eq!(count_from(root, 6), [6, 7, 8]);
    fs::write(root.join("step.h"), "#define STEP 10").unwrap();
    assert_eq!(count_from(root, 5), [5, 15, 25]);
}

#[test]
fn warnings_come_back_on_a_hit() {
    let root = tempfile::tempdir().unwrap();
    let build = || compiler(root.path()).build(b"#warning careful\nkernel void k(void) {}", "").unwrap().log;
    let cold = build();
    assert!(cold.contains("careful") && build() == cold);
}

#[test]
fn a_large_source_follows_its_options_and_headers_too() {
    let root = tempfile::tempdir().unwrap();
    let build = |head: &str, base: i32| {
        let kernel = "kernel void k(global int *out) { *out = BASE + STEP; }";
        let source = format!("#warning careful\n{head}\n{kernel}{}", " ".repeat(20_000));
        let options = format!("-DBASE={base} -I \"{}\"", root.path().display());
        let built = compiler(root.path()).build(source.as_bytes(), &options).unwrap();
        assert!(built.log.contains("careful"));
        (run::<1>(&built.binary, "k")[0], built.binary.to_bytes())
    };
    let cold = build("#define STEP 1", 10);
    assert_eq!((cold.0, cache(root.path()).usage().unwrap().entries), (11, 3));
    assert_eq!(build("#define STEP 1", 10), cold);
    assert_eq!(build("#define STEP 1", 20).0, 21);

    let optional = "#if __has_include(\"step.h\")\n#include \"step.h\"\n#else\n#define STEP 2\n#endif";
    assert_eq!(build(optional, 10).0, 12);
    fs::write(root.path().join("step.h"), "#define STEP 3").unwrap();
    assert_eq!(build(optional, 10).0, 13);
}

#[test]
fn each_damaged_entry_is_rebuilt() {
    let root = with_step(2);
    assert_eq!(count_from(root.path(), 1), [1, 3, 5]);
    let folder = fs::read_dir(cache(root.path()).dir).unwrap().next().unwrap().unwrap().path();
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    for entry in files.filter(|path| path.extension().is_some()).collect::<Vec<_>>() {
        let whole = fs::read(&entry).unwrap();
        fs::write(&entry, &whole[..whole.len() / 2]).unwrap();
        assert_eq!(count_from(root.path(), 1), [1, 3, 5]);
        assert_eq!(fs::read(&entry).unwrap(), whole);
    }
}

#[test]
fn an_unusable_folder_is_no_error() {
    let root = with_step(1);
    fs::write(cache(root.path()).dir, "a file is in the way").unwrap();
    assert_eq!(count_from(root.path(), 0), [0, 1, 2]);
}

#[test]
fn processes_share_a_cache_while_some_are_killed() {
    const ROOT: &str = "SHARED_CACHE_ROOT";
    let check_all =
        |root: &Path| (0..30).for_each(|base| assert_eq!(count_from(root, base), [base, base + 1, base + 2]));
    if let Some(root) = std::env::var_os(ROOT) {
        return check_all(&PathBuf::from(root));
    }
    let root = with_step(1);
    let spawn = |_| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "cache::processes_share_a_cache_while_some_are_killed"]);
        command.env(ROOT, root.path()).stdout(std::process::Stdio::null()).spawn().unwrap()
    };
    let mut children: Vec<_> = (0..8).map(spawn).collect();
    for mut victim in children.drain(..4) {
        std::thread::sleep(Duration::from_millis(30));
        victim.kill().unwrap();
        victim.wait().unwrap();
    }
    assert!(children.iter_mut().all(|child| child.wait().unwrap().success()));
    check_all(root.path());
}
