//! The memory limit of the process's control group, in either version of cgroups.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq)]
enum Version {
    One,
    Two,
}

/// The least limit of the group and its ancestors, in bytes.
pub fn memory_limit() -> Option<u64> {
    let read = |path| std::fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    limit_from(&read("/proc/self/cgroup")?, &read("/proc/self/mountinfo")?)
}

fn limit_from(groups: &str, mounts: &str) -> Option<u64> {
    // Where both versions are mounted, a controller that the first has is missing from the second.
    let in_version = |version| Some((version, groups.lines().find_map(|line| group(line, version))?));
    let (version, group) = in_version(Version::One).or_else(|| in_version(Version::Two))?;
    let mounts = mounts.lines().filter_map(|line| Mount::parse(line, version));
    mounts.filter_map(|mount| mount.limit(group, version)).min()
}

/// The path in a line of `/proc/self/cgroup`, if that is of the hierarchy which accounts for memory.
fn group(line: &str, version: Version) -> Option<&Path> {
    let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
    let has_memory = match version {
        Version::One => names_memory(controllers),
        Version::Two => controllers.is_empty(),
    };
    has_memory.then_some(Path::new(path))
}

fn names_memory(list: &str) -> bool {
    list.split(',').any(|name| name == "memory")
}

struct Mount {
    /// The group that is seen at `folder`. In a container it is often not the top one.
    root: PathBuf,
    folder: PathBuf,
}

impl Mount {
    /// From a line of `/proc/self/mountinfo`, if that is of the hierarchy which accounts for memory.
    fn parse(line: &str, version: Version) -> Option<Self> {
        let (place, file_system) = line.split_once(" - ")?;
        let has_memory = match version {
            Version::One => file_system.starts_with("cgroup ") && names_memory(file_system.rsplit(' ').next()?),
            Version::Two => file_system.starts_with("cgroup2 "),
        };
        if !has_memory {
            return None;
        }
        let mut paths = place.split(' ').skip(3).map(|path| path.replace(r"\040", " ").replace(r"\134", r"\"));
        Some(Self { root: paths.next()?.into(), folder: paths.next()?.into() })
    }

    fn limit(&self, group: &Path, version: Version) -> Option<u64> {
        let below_root = group.strip_prefix(&self.root).ok()?;
        let file = match version {
            Version::One => "memory.limit_in_bytes",
            Version::Two => "memory.max",
        };
        // The second version writes no limit as `max`.
        let limit_of = |group: &Path| read_to_string(self.folder.join(group).join(file)).ok()?.trim().parse().ok();
        let inherited = if version == Version::One { self.inherited_limit() } else { None };
        below_root.ancestors().filter_map(limit_of).chain(inherited).min()
    }

    /// The first version also tells the limit of the groups above the mount.
    fn inherited_limit(&self) -> Option<u64> {
        if self.folder.join("release_agent").exists() {
            // Only the top group has that file, and its statistics are the slowest to gather.
            return None;
        }
        let statistics = read_to_string(self.folder.join("memory.stat")).ok()?;
        statistics.lines().find_map(|line| line.strip_prefix("hierarchical_memory_limit ")?.parse().ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `mounts` has `@` for the folder that holds `files`.
    fn limit(groups: &str, mounts: &str, files: &[(&str, &str)]) -> Option<u64> {
        let folder = tempfile::Builder::new().prefix("control groups").tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{text}\n")).unwrap();
        }
        limit_from(groups, &mounts.replace('@', &folder.path().to_str().unwrap().replace(' ', r"\040")))
    }

    #[test]
    fn the_least_limit_on_the_way_to_the_top_counts() {
        let mounts = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 / @ rw shared:4 - cgroup2 cgroup2 rw";
        let files = [
            ("jobs/memory.max", "9000"),
            ("jobs/7/memory.max", "5000"),
            ("jobs/7/step:1/memory.max", "max"),
            ("jobs/8/memory.max", "1000"),
        ];
        assert_eq!(limit("0::/jobs/7/step:1\n", mounts, &files), Some(5000));
        assert_eq!(limit("0::/jobs\n", mounts, &files), Some(9000));
        assert_eq!(limit("0::/\n", mounts, &files), None);
        assert_eq!(limit("0::/\n", mounts, &[("memory.max", "3000")]), Some(3000));
    }

    #[test]
    fn the_first_version_is_found_beside_the_second() {
        let groups = "5:cpu,cpuacct:/other\n4:memory:/jobs/7\n0::/other\n";
        let mounts = "31 30 0:27 / @/cpu rw - cgroup cgroup rw,cpu,cpuacct\n\
                      32 30 0:28 / @/memory rw - cgroup cgroup rw,memory\n\
                      33 30 0:29 / @/unified rw - cgroup2 cgroup2 rw";
        let files = [
            ("memory/jobs/memory.limit_in_bytes", "4000"),
            ("memory/jobs/7/memory.limit_in_bytes", "9223372036854771712"),
            ("memory/other/memory.limit_in_bytes", "1000"),
        ];
        assert_eq!(limit(groups, mounts, &files), Some(4000));
    }

    #[test]
    fn a_container_may_see_only_its_own_part_of_the_hierarchy() {
        let (groups, mounts) = (r"4:memory:/pod\x2d1/a", r"32 30 0:28 /pod\134x2d1 @ ro - cgroup cgroup rw,memory");
        let files = [("memory.limit_in_bytes", "8000"), ("a/memory.limit_in_bytes", "7000")];
        assert_eq!(limit(groups, mounts, &files), Some(7000));
        let inherited = ("memory.stat", "cache 0\nhierarchical_memory_limit 6000");
        assert_eq!(limit(groups, mounts, &[files[0], files[1], inherited]), Some(6000));
    }
}
