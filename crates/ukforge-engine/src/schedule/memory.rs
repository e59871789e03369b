//! How much more memory this process and its children can take.

use std::{
    fs,
    path::{Path, PathBuf},
};

use procfs_core::{FromRead, Meminfo, ProcessCGroups};

/// What a version of cgroups calls its limits, its usage, and the part of that which can be dropped.
struct Names {
    limits: &'static [&'static str],
    usage: &'static str,
    cache: [&'static str; 2],
}

const VERSION_1: Names = Names {
    limits: &["memory.limit_in_bytes"],
    usage: "memory.usage_in_bytes",
    cache: ["total_inactive_file", "total_active_file"],
};
const VERSION_2: Names = Names {
    limits: &["memory.max", "memory.high"],
    usage: "memory.current",
    cache: ["inactive_file", "active_file"],
};
/// Version 1 writes "no limit" as a number above this.
const MAX_LIMIT: u64 = 1 << 62;

pub(super) struct SystemMemory {
    meminfo: PathBuf,
    /// The folder and limit of this process's cgroup and those above it, where they have a limit.
    cgroups: Vec<(PathBuf, u64, &'static Names)>,
}

impl SystemMemory {
    /// `root` is `/`, except in tests.
    pub(super) fn find(root: &Path) -> Self {
        let mut cgroups = Vec::new();
        for cgroup in ProcessCGroups::from_file(root.join("proc/self/cgroup")).into_iter().flatten()
        {
            let (mount, names) = match cgroup.controllers {
                kinds if kinds.is_empty() => ("sys/fs/cgroup", &VERSION_2),
                kinds if kinds.iter().any(|kind| kind == "memory") => {
                    ("sys/fs/cgroup/memory", &VERSION_1)
                }
                _ => continue,
            };
            // In a container the path may not exist, and the mount itself is the cgroup.
            let own = Path::new(cgroup.pathname.trim_start_matches('/'));
            for folder in own.ancestors().map(|path| root.join(mount).join(path)) {
                let limits = names.limits.iter().filter_map(|name| number(&folder.join(name)));
                let limit = limits.min().filter(|&limit| limit < MAX_LIMIT);
                cgroups.extend(limit.map(|limit| (folder, limit, names)));
            }
        }
        Self { meminfo: root.join("proc/meminfo"), cgroups }
    }

    /// A tenth of what is available is left to other programs.
    pub(super) fn room_for(&self, held: u64) -> u64 {
        let available = self.available();
        held.saturating_add(available - available / 10)
    }

    /// In bytes, or `u64::MAX` if the system does not say.
    fn available(&self) -> u64 {
        let in_system = Meminfo::from_file(&self.meminfo).ok().and_then(|info| info.mem_available);
        let in_cgroups = self.cgroups.iter().map(|(folder, limit, names)| {
            let statistics = read(&folder.join("memory.stat"));
            let cache = names.cache.iter().filter_map(|name| field(&statistics, name)).sum();
            let usage = number(&folder.join(names.usage)).unwrap_or(0);
            limit.saturating_sub(usage.saturating_sub(cache))
        });
        in_cgroups.chain(in_system).min().unwrap_or(u64::MAX)
    }
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn number(path: &Path) -> Option<u64> {
    read(path).trim().parse().ok()
}

fn field(text: &str, name: &str) -> Option<u64> {
    let mut lines = text.lines().map(str::split_whitespace);
    lines.find_map(|mut words| (words.next()? == name).then(|| words.next()?.parse().ok())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn available(files: &[(&str, &str)]) -> u64 {
        let root = tempfile::tempdir().unwrap();
        let real = fs::read_to_string("/proc/meminfo").unwrap();
        let meminfo = real.replace("MemAvailable:", "Replaced:") + "MemAvailable:   10 kB\n";
        let meminfo = ("proc/meminfo", meminfo.as_str());
        for (name, text) in files.iter().chain([&meminfo]) {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        SystemMemory::find(root.path()).available()
    }

    #[test]
    fn the_tightest_of_the_system_and_the_cgroups_counts() {
        assert_eq!(available(&[]), 10240);
        let limit_on_the_parent = [
            ("proc/self/cgroup", "0::/ci/job\n"),
            ("sys/fs/cgroup/ci/job/memory.max", "max\n"),
            ("sys/fs/cgroup/ci/memory.max", "5000\n"),
            ("sys/fs/cgroup/ci/memory.current", "3000\n"),
            ("sys/fs/cgroup/ci/memory.stat", "anon 1\ninactive_file 400\nactive_file 100\n"),
        ];
        assert_eq!(available(&limit_on_the_parent), 2500);
        let version_1_in_a_container = [
            ("proc/self/cgroup", "5:cpu:/\n4:memory:/docker/1\n0::/\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n"),
        ];
        assert_eq!(available(&version_1_in_a_container), 3000);
    }
}
