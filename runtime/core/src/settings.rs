//! The `OXALIS_*` environment variables. This is the only place that reads them, and it does so once.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::OnceLock;
use std::time::Duration;

use oxalis_driver::{Cache, Config};
use tracing_subscriber::filter::Targets;

use crate::check::Classes;
use crate::report::Level;

const MAX_THREADS: u32 = 1024;
const DEFAULT_CACHE_MIB: u32 = 256;
const DEFAULT_STALL: Duration = Duration::from_secs(5);

/// The settings of this process. An empty variable counts as unset, and a bad value is reported and ignored.
#[derive(Clone, Debug)]
pub struct Settings {
    /// `OXALIS_THREADS`: the device's compute units.
    pub threads: Option<NonZero<u32>>,
    /// `OXALIS_ENGINE`, `OXALIS_DEBUG`, and the cache: `OXALIS_CACHE`, `OXALIS_CACHE_DIR`, `OXALIS_CACHE_SIZE`.
    pub compiler: Config,
    /// `OXALIS_REPORT`: the detail of the report at exit.
    pub report: Option<Level>,
    /// `OXALIS_REPORT_FILE`: where the report goes instead of standard error.
    pub report_file: Option<PathBuf>,
    /// `OXALIS_TRACE`: where the trace goes.
    pub trace: Option<PathBuf>,
    /// `OXALIS_CHECK`: what the checker looks for.
    pub check: Classes,
    /// `OXALIS_CHECK_FILE`: where findings also go, as JSON.
    pub check_file: Option<PathBuf>,
    /// `OXALIS_CHECK_STALL`: how long a wait may be blocked on a user event.
    pub stall_after: Duration,
    /// `OXALIS_SHAKE`: the seed of an unusual schedule.
    pub shake: Option<u64>,
    /// `OXALIS_LOG`: what is logged.
    pub(crate) log: Option<Targets>,
}

impl Settings {
    /// The settings in the environment, as it was at the first call.
    pub fn get() -> &'static Self {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        SETTINGS.get_or_init(|| {
            Environment { lookup: &|name| std::env::var_os(name), complain: &complain }.settings()
        })
    }
}

/// Writes to standard error about something that the user has asked for.
pub(crate) fn complain(problem: String) {
    _ = std::io::stderr().write_all(format!("oxalis: {problem}\n").as_bytes());
}

/// Adds to a file that the user has named, in one write, so that processes that share it do not tear lines.
pub(crate) fn append(what: &str, path: &Path, text: &str) {
    let file = std::fs::File::options().append(true).create(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
        complain(format!("cannot write the {what} to {}: {error}", path.display()));
    }
}

struct Environment<'a> {
    lookup: &'a dyn Fn(&str) -> Option<OsString>,
    complain: &'a dyn Fn(String),
}

impl Environment<'_> {
    fn settings(&self) -> Settings {
        // Absolute, because the program may change its folder before the report is written.
        let report_file = self.path("OXALIS_REPORT_FILE");
        let report = self.choice(
            "OXALIS_REPORT",
            &[("0", None), ("1", Some(Level::Kernels)), ("2", Some(Level::Launches))],
        );
        let threads = self.parse::<NonZero<u32>>("OXALIS_THREADS");
        let check: Classes = self.parse("OXALIS_CHECK").unwrap_or_default();
        Settings {
            threads: threads.and_then(|threads| NonZero::new(threads.get().min(MAX_THREADS))),
            compiler: Config {
                engine: self.parse("OXALIS_ENGINE").unwrap_or_default(),
                debug: self.parse("OXALIS_DEBUG").unwrap_or_default(),
                cache: self.cache(),
                checks: check.in_kernels(),
            },
            report: report.unwrap_or(report_file.as_ref().map(|_| Level::Kernels)),
            report_file,
            trace: self.path("OXALIS_TRACE"),
            check,
            check_file: self.path("OXALIS_CHECK_FILE"),
            stall_after: self.seconds("OXALIS_CHECK_STALL").unwrap_or(DEFAULT_STALL),
            shake: self.parse("OXALIS_SHAKE"),
            log: self.parse("OXALIS_LOG"),
        }
    }

    fn cache(&self) -> Option<Cache> {
        if self.choice("OXALIS_CACHE", &[("0", false), ("off", false), ("1", true), ("on", true)])
            == Some(false)
        {
            return None;
        }
        let base = |name| self.text(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let default =
            || Some(base("XDG_CACHE_HOME").or_else(|| Some(base("HOME")?.join(".cache")))?.join("oxalis"));
        let mebibytes = self.parse("OXALIS_CACHE_SIZE").unwrap_or(DEFAULT_CACHE_MIB);
        Some(Cache {
            dir: self.path("OXALIS_CACHE_DIR").or_else(default)?,
            max_bytes: u64::from(mebibytes) << 20,
        })
    }

    fn text(&self, name: &str) -> Option<OsString> {
        (self.lookup)(name).filter(|value| !value.is_empty())
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.convert(name, std::path::absolute)
    }

    fn parse<T: FromStr<Err: Display>>(&self, name: &str) -> Option<T> {
        self.convert(name, |value| value.to_string_lossy().parse())
    }

    fn seconds(&self, name: &str) -> Option<Duration> {
        self.convert(name, |value| {
            let seconds = value.to_string_lossy().parse().ok();
            seconds
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
                .ok_or("it is not a number of seconds")
        })
    }

    fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Option<T> {
        self.convert(name, |value| {
            let words = || choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
            let chosen = choices.iter().find(|(word, _)| value == *word);
            chosen.map(|(_, meaning)| *meaning).ok_or_else(|| format!("it is not one of {}", words()))
        })
    }

    fn convert<T, E: Display>(
        &self,
        name: &str,
        convert: impl FnOnce(OsString) -> Result<T, E>,
    ) -> Option<T> {
        let value = self.text(name)?;
        convert(value.clone())
            .inspect_err(|problem| (self.complain)(format!("ignoring {name}={value:?}: {problem}")))
            .ok()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
        let complaints = RefCell::new(Vec::new());
        let lookup =
            |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into());
        let settings =
            Environment { lookup: &lookup, complain: &|text| complaints.borrow_mut().push(text) }.settings();
        (settings, complaints.into_inner())
    }

    #[test]
    fn the_cache_folder_follows_xdg() {
        let folder = |variables| read(variables).0.compiler.cache.map(|cache| cache.dir);
        assert_eq!(
            folder(&[("HOME", "/h"), ("XDG_CACHE_HOME", "relative")]),
            Some("/h/.cache/oxalis".into())
        );
        assert_eq!(folder(&[("HOME", "/h"), ("XDG_CACHE_HOME", "/x")]), Some("/x/oxalis".into()));
        assert_eq!(folder(&[("HOME", "/h"), ("OXALIS_CACHE_DIR", "/c")]), Some("/c".into()));
        assert_eq!(folder(&[("HOME", "/h"), ("OXALIS_CACHE", "0")]), None);
        assert_eq!(folder(&[]), None);
    }

    #[test]
    fn a_report_file_turns_the_report_on_unless_it_is_turned_off() {
        assert_eq!(read(&[("OXALIS_REPORT_FILE", "/r")]).0.report, Some(Level::Kernels));
        assert_eq!(read(&[("OXALIS_REPORT_FILE", "/r"), ("OXALIS_REPORT", "0")]).0.report, None);
    }

    #[test]
    fn bad_values_are_reported_and_empty_ones_are_not() {
        let (settings, complaints) =
            read(&[("OXALIS_THREADS", "0"), ("OXALIS_REPORT", "9"), ("OXALIS_TRACE", "")]);
        assert_eq!((settings.threads, settings.report, settings.trace), (None, None, None));
        assert_eq!(complaints.len(), 2);
        assert_eq!(complaints[0], "ignoring OXALIS_REPORT=\"9\": it is not one of 0, 1, 2");
    }
}
