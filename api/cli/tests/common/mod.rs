//! Runs the command in a folder of its own, which is also its home.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

pub const OXALIS: &str = env!("CARGO_BIN_EXE_oxalis");
/// A gate, a fork, a join and an abort, with one start for each reason. Its last line is torn.
pub const GRAPH: &str = include_str!("../fixtures/graph.json");

pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("oxalis it's ").unwrap())
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, contents: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), contents).unwrap();
    }

    /// The exit code, and standard output followed by standard error.
    pub fn run(&self, arguments: &[&str]) -> (i32, String) {
        let mut command = Command::new(OXALIS);
        command.args(arguments).current_dir(&self.0).env_clear().env("HOME", self.0.path());
        let output = command.envs(std::env::var_os("PATH").map(|path| ("PATH", path))).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), text)
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let (code, text) = self.run(arguments);
        assert_eq!(code, 0, "{text}");
        text
    }
}
