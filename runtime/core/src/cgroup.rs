//! The memory limit of the process's control groups.

use std::fs::read_to_string;
use std::path::Path;

/// The least limit of the process's groups and their ancestors, under either version of the interface.
pub(crate) fn memory_limit() -> Option<u64> {
    limit_under(Path::new("/sys/fs/cgroup"), &read_to_string("/proc/self/cgroup").ok()?)
}

/// A container mounts its own group as the root, whatever path `membership` names; the walk up reaches that too.
fn limit_under(mounts: &Path, membership: &str) -> Option<u64> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => ("", "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => ("memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        let read =
            |group| read_to_string(mounts.join(mount).join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(read).min()
    };
    membership.lines().filter_map(limit_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_group_above_the_process_counts() {
        let mounts = tempfile::tempdir().unwrap();
        let files = [
            ("outer/memory.max", "4096\n"),
            ("outer/inner/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "8192\n"),
            ("memory/job/memory.limit_in_bytes", "1024\n"),
        ];
        for (name, limit) in files {
            let path = mounts.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, limit).unwrap();
        }
        let limit = |membership| limit_under(mounts.path(), membership);
        assert_eq!(limit("0::/outer/inner\n"), Some(4096));
        assert_eq!(limit("4:memory:/job\n3:cpu:/other\n0::/\n"), Some(1024));
        assert_eq!(limit("4:memory:/hidden/by/a/container\n"), Some(8192));
        assert_eq!(limit("3:cpu:/job\n0::/\n"), None);
    }
}
