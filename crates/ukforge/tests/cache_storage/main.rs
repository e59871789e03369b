//! The cache's storage through the command line: whatever happens to it, a compile succeeds.

/// Makes a test for each store and front-end path of each function that takes a [`User`].
macro_rules! everywhere {
    ($($(#[$attribute:meta])* $name:ident),* $(,)?) => {$(
        mod $name {
            use super::{User, $name};
            #[test] $(#[$attribute])* fn directory_resident() { $name(User::new("cache", "1")) }
            #[test] $(#[$attribute])* fn directory_spawned() { $name(User::new("cache", "0")) }
            #[test] $(#[$attribute])* fn database_resident() { $name(User::new("cache.db", "1")) }
            #[test] $(#[$attribute])* fn database_spawned() { $name(User::new("cache.db", "0")) }
        }
    )*};
}

mod processes;
mod user;

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use serde_json::json;
use user::{HIT, MISS, User, text};

everywhere![
    #[ignore = "slow: waits for the lock"]
    a_lock_that_is_kept_is_one_warning,
    a_build_shares_the_cache_and_warns_once,
    damage_is_a_miss_and_is_mended,
    a_full_disk_is_one_warning,
    a_read_only_cache_serves_hits,
    the_least_recently_used_goes,
    a_foreign_file_is_one_warning,
];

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
    // The flag makes the entry larger than the disk.
    let value = format!("1 -DUNUSED={}", "x".repeat(90_000));
    let expected = user.uncached(&value);
    // Whatever is large and left on the small disk makes a second warning.
    let script = r#"mkdir missing && mount -t tmpfs -o size=64k none missing && "$@" && find missing -type f -size +40k -printf 'warning: %p\n' >&2"#;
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

fn a_build_shares_the_cache_and_warns_once(user: User) {
    user.shell(
        r"printf '[arch.gfx90a]\n[arch.gfx942]\n' > arch.toml; mkdir ukernels
          echo 'int f(void) { return 1; }' > ukernels/f.c",
    );
    let build = |user: &User, out: &str| {
        let said = text(&user.run(&format!("build -q --why-miss --out {out}"), 0).stderr);
        (said.matches("cache miss").count(), said.matches("warning:").count())
    };
    assert_eq!(build(&user, "first"), (2, 0));
    assert_eq!(build(&user, "second"), (0, 0));
    assert_eq!(
        build(&user.env("UKFORGE_CACHE", &format!("kernel.c/{}", user.cache)), "third"),
        (2, 1)
    );
    user.shell("diff -r -x .ukforge first second && diff -r -x .ukforge first third");
}

fn a_lock_that_is_kept_is_one_warning(user: User) {
    user.compile("1").quietly(MISS);
    let path = user.path(&user.cache);
    let mut holder = Command::new(if path.is_file() { "sqlite3" } else { "flock" });
    let request = if path.is_file() {
        holder.arg(path);
        "BEGIN EXCLUSIVE; SELECT 1;"
    } else {
        holder.arg(path.join("ukforge-v1/usage")).arg("cat");
        ""
    };
    let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(holder.stdin.as_mut().unwrap(), "{request}").unwrap();
    BufReader::new(holder.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    assert!(user.compile("2").warns("locked") == user.uncached("2"));
    assert!(holder.wait().unwrap().success());
    assert_eq!(user.values(), "1");
}

#[test]
fn an_altered_database_is_one_warning_until_it_is_cleared() {
    for resident in ["0", "1"] {
        let user = User::new("cache.db", resident);
        let expected = user.compile("1").quietly(MISS);
        user.shell(&format!("sqlite3 {} 'DROP TABLE notes_v1'", user.cache));
        assert!(user.compile("1").warns("ukforge cache clear") == expected);
        assert!(user.chore("verify", 1)["fault"].is_string());
        user.chore("clear", 0);
        user.compile("1").quietly(MISS);
        user.compile("1").quietly(HIT);
    }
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
    assert!(!user.path("home/.cache/ukforge").exists());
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

#[test]
fn the_chores_work_on_both_stores() {
    let user = User::new("cache", "1");
    user.compile("1").quietly(MISS);
    user.env("UKFORGE_CLANG", "clang-19").compile("2").quietly(MISS);
    user.compile("3").quietly(MISS);
    assert_eq!(user.chore("copy team.db", 0), json!({ "copied": 3, "left_out": 0 }));
    assert_eq!(user.chore("copy team.db back", 0), json!({ "copied": 3, "left_out": 0 }));
    let cramped = user.env("UKFORGE_CACHE_MAX_ENTRIES", "2").run("cache copy small.db", 0);
    assert!(text(&cramped.stdout).starts_with("Copied 2 entries to small.db; 1 did not fit"));
    user.env("UKFORGE_CACHE", "absent").run("cache copy other.db", 2);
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
