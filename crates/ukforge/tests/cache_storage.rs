//! The cache's storage through the command line: whatever happens to it, a compile succeeds.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::PathBuf,
    process::{Command, Output, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

const NOBODY: u32 = 65534;
const KERNEL: &str = "__attribute__((amdgpu_kernel)) void fill(int *out) { *out = VALUE; }\n";

/// Makes a test for each store and front-end path of each function that takes a [`User`].
macro_rules! everywhere {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use super::{User, $name};
            #[test] fn directory_resident() { $name(User::new("cache", "1")) }
            #[test] fn directory_spawned() { $name(User::new("cache", "0")) }
            #[test] fn database_resident() { $name(User::new("cache.db", "1")) }
            #[test] fn database_spawned() { $name(User::new("cache.db", "0")) }
        }
    )*};
}

everywhere![
    damage_is_a_miss_and_is_mended,
    a_full_disk_is_one_warning,
    a_read_only_cache_serves_hits,
    the_least_recently_used_goes,
    a_foreign_file_is_one_warning,
];

/// Somebody with a folder of their own, and no environment but what a test gives them.
#[derive(Clone)]
struct User {
    folder: std::rc::Rc<TempDir>,
    cache: String,
    env: Vec<(&'static str, String)>,
    /// What runs `ukforge`, and the program itself.
    launcher: Vec<String>,
    uid: Option<u32>,
}

impl User {
    fn new(cache: &str, resident: &str) -> Self {
        let user = Self::without_cache().env("UKFORGE_RESIDENT", resident);
        let cache = format!("missing/parent/{cache}");
        Self { cache: cache.clone(), ..user.env("UKFORGE_CACHE", &cache) }
    }

    fn without_cache() -> Self {
        let folder = TempDir::with_prefix("ukforge storage ").unwrap();
        fs::write(folder.path().join("kernel.c"), KERNEL).unwrap();
        let env =
            vec![("PATH", std::env::var("PATH").unwrap()), ("UKFORGE_CLANG", "clang-22".into())];
        let launcher = vec![env!("CARGO_BIN_EXE_ukforge").into()];
        Self { folder: folder.into(), cache: String::new(), env, launcher, uid: None }
    }

    fn env(&self, name: &'static str, value: &str) -> Self {
        let mut user = self.clone();
        user.env.push((name, value.into()));
        user
    }

    fn through(&self, wrapper: &[&str]) -> Self {
        let launcher =
            wrapper.iter().map(|&word| word.into()).chain(self.launcher.clone()).collect();
        Self { launcher, ..self.clone() }
    }

    /// Root may write anywhere, so it becomes nobody, who may not be able to reach the build folder.
    fn unprivileged(&self) -> Self {
        if self.path("").metadata().unwrap().uid() != 0 {
            return self.clone();
        }
        self.shell(&format!("cp '{}' ukforge && chmod -R a+rX .", self.launcher[0]));
        Self { launcher: vec![self.absolute("ukforge")], uid: Some(NOBODY), ..self.clone() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn absolute(&self, name: &str) -> String {
        self.path(name).to_str().unwrap().into()
    }

    #[track_caller]
    fn shell(&self, script: &str) -> String {
        let output =
            Command::new("sh").args(["-c", script]).current_dir(self.path("")).output().unwrap();
        assert!(output.status.success(), "{script}: {}", text(&output.stderr));
        text(&output.stdout)
    }

    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> Output {
        let mut command = Command::new(&self.launcher[0]);
        command.args(&self.launcher[1..]).args(arguments.split_whitespace());
        command.current_dir(self.path("")).env_clear().envs(self.env.clone());
        if let Some(uid) = self.uid {
            command.uid(uid).gid(uid);
        }
        let output = command.output().unwrap();
        assert_eq!(
            output.status.code(),
            Some(status),
            "{}: {}",
            output.status,
            text(&output.stderr)
        );
        output
    }

    #[track_caller]
    fn chore(&self, arguments: &str, status: i32) -> Value {
        serde_json::from_slice(&self.run(&format!("cache {arguments} --json"), status).stdout)
            .unwrap()
    }

    /// `value` may be followed by more flags.
    #[track_caller]
    fn compile(&self, value: &str) -> Compiled {
        let output = self
            .run(&format!("compile --arch gfx942 kernel.c -o - --why-miss -- -DVALUE={value}"), 0);
        let stderr = text(&output.stderr);
        let warnings =
            stderr.lines().filter(|line| line.starts_with("warning:")).map(Into::into).collect();
        Compiled { bytes: output.stdout, is_hit: !stderr.contains("cache miss:"), warnings }
    }

    fn uncached(&self, value: &str) -> Vec<u8> {
        let bytes = self.env("UKFORGE_CACHE", "").compile(value).bytes;
        assert!(bytes.starts_with(b"\x7fELF"));
        bytes
    }

    /// The value of each entry, most recently used first.
    fn values(&self) -> String {
        let list = self.chore("list", 0).to_string();
        list.split("-DVALUE=").skip(1).map(|rest| &rest[..1]).collect()
    }
}

struct Compiled {
    bytes: Vec<u8>,
    is_hit: bool,
    warnings: Vec<String>,
}

impl Compiled {
    #[track_caller]
    fn quietly(self, is_hit: bool) -> Vec<u8> {
        assert_eq!((self.is_hit, self.warnings), (is_hit, vec![]));
        self.bytes
    }

    #[track_caller]
    fn warns(self, part: &str) -> Vec<u8> {
        assert!(matches!(&self.warnings[..], [only] if only.contains(part)), "{:?}", self.warnings);
        self.bytes
    }
}

const HIT: bool = true;
const MISS: bool = false;

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn damage_is_a_miss_and_is_mended(user: User) {
    let expected = user.uncached("1");
    assert!(user.compile("1").quietly(MISS) == expected);
    let faults: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| {
            let code = bytes.windows(4).position(|four| four == b"\x7fELF").unwrap();
            bytes[code + 9] ^= 1;
        },
        Vec::clear,
    ];
    for fault in faults {
        for file in user.shell("find missing -type f -name '*.db' -o -path '*/entries/*'").lines() {
            let mut bytes = fs::read(user.path(file)).unwrap();
            fault(&mut bytes);
            fs::write(user.path(file), bytes).unwrap();
        }
        assert!(user.compile("1").quietly(MISS) == expected);
        assert!(user.compile("1").quietly(HIT) == expected);
        assert_eq!(user.chore("verify", 0), json!({ "whole": 1, "damaged": 0, "fault": null }));
    }
}

fn a_full_disk_is_one_warning(user: User) {
    // The flag makes the entry larger than any file that the compile needs.
    let value = format!("1 -DUNUSED={}", "x".repeat(90_000));
    let expected = user.uncached(&value);
    assert!(
        user.through(&["prlimit", "--fsize=65536"]).compile(&value).warns("ulimit -f") == expected
    );

    // Whatever is large and left on the small disk makes a second warning.
    let script = r#"mount -t tmpfs -o size=64k none missing && "$@" && find missing -type f -size +40k -printf 'warning: %p\n' >&2"#;
    let cramped =
        user.through(&["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]);
    assert!(cramped.compile(&value).warns("not being stored") == expected);
}

fn a_read_only_cache_serves_hits(user: User) {
    let expected = user.compile("1").quietly(MISS);
    let reader = user.unprivileged();
    user.shell("mkdir -m 777 own && chmod -R a-w missing");
    let contents = || user.shell("find missing -type f -exec cksum {} +");
    let before = contents();
    assert!(reader.compile("1").quietly(HIT) == expected);
    assert_eq!(reader.values(), "1");
    let other = reader.compile("2").warns("not being stored");
    reader.run("cache clear", 2);

    let layered = reader
        .env("UKFORGE_CACHE", "own")
        .env("UKFORGE_CACHE_READ_ONLY", &format!("absent.db::{}", user.cache));
    assert!(layered.compile("1").quietly(HIT) == expected);
    assert!(layered.compile("2").quietly(MISS) == other);
    assert_eq!((layered.values(), contents()), ("2".into(), before));
    user.shell("chmod -R u+w missing");
}

fn the_least_recently_used_goes(user: User) {
    let user = user.env("UKFORGE_CACHE_MAX_ENTRIES", "2");
    for (value, is_hit) in [("1", MISS), ("2", MISS), ("1", HIT), ("3", MISS)] {
        user.compile(value).quietly(is_hit);
    }
    assert_eq!(user.values(), "31");
    user.env("UKFORGE_CACHE_MAX_SIZE", "1K").compile("4").quietly(MISS);
    assert_eq!(user.values(), "31");
}

fn a_foreign_file_is_one_warning(user: User) {
    user.shell(&format!(
        "mkdir -p missing/parent && sqlite3 {} 'CREATE TABLE mine (x)'",
        user.cache
    ));
    let before = fs::read(user.path(&user.cache)).unwrap();
    assert!(user.compile("1").warns(&user.cache) == user.uncached("1"));
    user.run("cache stats", 2);
    assert!(fs::read(user.path(&user.cache)).unwrap() == before);
}

#[test]
fn the_default_is_the_users_cache_folder() {
    let user = User::without_cache();
    let at_home = user.env("HOME", &user.absolute("home"));
    let path = |user: &User| user.chore("stats", 0)["path"].clone();
    let stats = json!({
        "path": user.absolute("home/.cache/ukforge"),
        "entries": 0, "bytes": 0, "max_entries": 200_000, "max_bytes": 1 << 30, "toolchains": [],
    });
    assert_eq!(at_home.chore("stats", 0), stats);
    assert_eq!(path(&at_home.env("XDG_CACHE_HOME", "relative")), stats["path"]);
    assert_eq!(
        path(&at_home.env("XDG_CACHE_HOME", &user.absolute("xdg"))),
        user.absolute("xdg/ukforge")
    );
    at_home.run("list", 0);
    assert!(at_home.env("UKFORGE_CACHE", "").compile("1").warnings.is_empty());
    assert!(!user.path("home").exists());
    at_home.compile("1").quietly(MISS);
    assert!(user.path("home/.cache/ukforge/ukforge-v1").is_dir());

    for (size, bytes) in
        [("4096", 4096), ("200K", 204_800), ("1.5 GiB", 3 << 29), ("5g", 5_u64 << 30)]
    {
        assert_eq!(
            at_home.env("UKFORGE_CACHE_MAX_SIZE", size).chore("stats", 0)["max_bytes"],
            bytes
        );
    }
    let confused =
        at_home.env("UKFORGE_CACHE_MAX_SIZE", "-1").env("UKFORGE_CACHE_MAX_ENTRIES", "many");
    confused.compile("1").warns("UKFORGE_CACHE_MAX_SIZE=-1");
}

#[test]
fn a_home_that_is_unset_or_read_only_is_one_warning() {
    let user = User::without_cache().unprivileged();
    user.shell("mkdir -m 555 home");
    for resident in ["0", "1"] {
        let user = user.env("UKFORGE_RESIDENT", resident);
        let expected = user.uncached("1");
        assert!(user.compile("1").warns("no home folder") == expected);
        assert!(
            user.env("HOME", &user.absolute("home")).compile("1").warns("Permission denied")
                == expected
        );
    }
}

fn a_locked_or_altered_database_is_one_warning(resident: &str) {
    let user = User::new("cache.db", resident);
    let expected = user.compile("1").quietly(MISS);
    let mut shell = Command::new("sqlite3");
    shell.arg(user.path(&user.cache)).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut shell = shell.spawn().unwrap();
    writeln!(shell.stdin.as_mut().unwrap(), "BEGIN EXCLUSIVE; DROP TABLE notes_v1; SELECT 1;")
        .unwrap();
    BufReader::new(shell.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    assert!(user.compile("1").warns("locked") == expected);
    writeln!(shell.stdin.as_mut().unwrap(), "COMMIT;").unwrap();
    assert!(shell.wait().unwrap().success());

    assert!(user.compile("1").warns("ukforge cache clear") == expected);
    assert!(user.chore("verify", 1)["fault"].is_string());
    user.chore("clear", 0);
    user.compile("1").quietly(MISS);
    user.compile("1").quietly(HIT);
}

#[test]
fn a_locked_or_altered_database_is_one_warning_when_resident() {
    a_locked_or_altered_database_is_one_warning("1");
}

#[test]
fn a_locked_or_altered_database_is_one_warning_when_spawned() {
    a_locked_or_altered_database_is_one_warning("0");
}

#[test]
fn the_chores_work_on_both_stores() {
    let user = User::new("cache", "1");
    user.compile("1").quietly(MISS);
    user.env("UKFORGE_CLANG", "clang-19").compile("2").quietly(MISS);
    user.compile("3").quietly(MISS);
    assert_eq!(user.chore("copy team.db", 0), json!({ "copied": 3 }));
    assert_eq!(user.chore("copy team.db back", 0), json!({ "copied": 3 }));
    let query = "SELECT substr(version, 1, 2), device, name FROM entries_v1 WHERE options LIKE \"%VALUE=2%\"";
    assert_eq!(user.shell(&format!("sqlite3 team.db '{query}'")), "19|gfx942|kernel.c\n");
    user.shell("sqlite3 team.db 'UPDATE entries_v1 SET last_used = last_used - 7200' && find back -type f -exec touch -r {} -d '-2 hours' {} ';'");

    for cache in ["team.db", "back"] {
        let user = user.env("UKFORGE_CACHE", cache);
        let stats = user.chore("stats", 0);
        assert_eq!(
            (&stats["entries"], stats["toolchains"].as_array().unwrap().len()),
            (&json!(3), 2)
        );
        assert_eq!(user.values(), "321");
        assert!(text(&user.run("cache list", 0).stdout).contains("2h ago"));
        assert_eq!(user.chore("prune --older-than 3h", 0), json!({ "removed": 0, "bytes": 0 }));
        assert!(
            text(&user.run("cache prune --toolchain 19", 0).stdout).starts_with("Removed 1 entry,")
        );
        user.compile("1").quietly(HIT);
        assert_eq!(user.chore("prune --older-than 90m", 0)["removed"], 1);
        assert_eq!(user.values(), "1");
        assert_eq!(user.chore("prune --max-size 1K", 0)["removed"], 1);
    }

    user.shell("for file in missing/parent/cache/*/entries/*; do echo >> $file; break; done");
    assert_eq!(user.chore("verify", 1), json!({ "whole": 2, "damaged": 1, "fault": null }));
    assert_eq!(user.chore("prune", 0)["removed"], 1);
    assert_eq!(user.chore("clear", 0)["removed"], 2);
    for wrong in [
        "copy absent.db other",
        "copy back ./back",
        "prune --max-size lots",
        "prune --older-than 3",
    ] {
        user.run(&format!("cache {wrong}"), 2);
    }
    user.env("UKFORGE_CACHE", "").run("cache stats", 2);
}
