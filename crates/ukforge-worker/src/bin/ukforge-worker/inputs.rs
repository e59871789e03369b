//! Turns the access log into a job's [`Inputs`]. `preload/access_log.rs` writes that log.

use std::{
    cell::RefCell,
    collections::HashSet,
    ffi::OsStr,
    fs::{self, File},
    io::{self, Read, Seek},
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
    time::SystemTime,
};

use ukforge_worker::protocol::{ACCESS_LOG, Inputs, PRECOMPILED_HEADER, Source};

/// LLVM and the worker read these for their own purposes, which no result shows.
const IRRELEVANT: [&str; 4] = ["/dev/null", "/dev/urandom", "/proc/self/status", "/proc/self/fd"];

const PRECOMPILED_HEADER_MAGIC: &[u8] = b"CPCH";

const NOT_RECORDED: &str = "clang's accesses to files could not be recorded; it must use the \
                            shared C library, and a wrapper must pass LD_PRELOAD on";

pub(crate) struct InputRecorder {
    log: File,
    /// The loader ignores `LD_PRELOAD` below a set-user-ID program.
    is_preloaded: bool,
    scratch: PathBuf,
    /// Of the job that is running.
    inputs: RefCell<Inputs>,
}

struct Access {
    letter: u8,
    path: PathBuf,
}

impl InputRecorder {
    pub(crate) fn open(scratch: &Path) -> io::Result<Self> {
        let log = File::options().read(true).write(true).open(scratch.join(ACCESS_LOG))?;
        // Opening the log is itself logged.
        let is_preloaded = log.metadata()?.len() > 0;
        Ok(Self { log, is_preloaded, scratch: scratch.into(), inputs: RefCell::default() })
    }

    pub(crate) fn begin_job(&self) {
        self.drain();
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let uncacheable_reason = (!self.is_preloaded).then(|| NOT_RECORDED.into());
        self.inputs.replace(Inputs { started, uncacheable_reason, ..Inputs::default() });
    }

    pub(crate) fn end_job(&self) -> Inputs {
        self.collect(&self.scratch);
        self.inputs.take()
    }

    /// Adds what has been logged since the last call. Relative paths start at `directory`.
    pub(crate) fn collect(&self, directory: &Path) {
        self.add(self.drain(), directory);
    }

    /// Like [`collect`](Self::collect), after clang has run on `source`, which it was given as
    /// `argument`. If the log has missed that run, the files that clang has `listed` stand in.
    pub(crate) fn collect_from_clang(
        &self,
        source: &Source,
        argument: &Path,
        listed: impl FnOnce() -> Vec<PathBuf>,
    ) {
        let mut accesses = self.drain();
        let position = |letter| {
            let mut all = accesses.iter();
            all.position(|access| access.letter == letter && access.path == plain(argument))
        };
        // Clang finds the source with `stat` and then opens it, so both kinds of call are logged.
        if let (Some(start), Some(_)) = (position(b's'), position(b'o')) {
            // Before that, the driver reads any response or configuration file, and then surveys the
            // system for libraries. The survey alone is of no interest, since ukforge links none.
            let is_named = |access: &Access| {
                let name = access.path.file_name().unwrap_or_default().to_string_lossy();
                access.letter == b'o' && source.arguments.iter().any(|own| own.ends_with(&*name))
            };
            accesses.drain(..accesses[..start].iter().position(is_named).unwrap_or(start));
        } else {
            self.give_up(|| NOT_RECORDED.into());
            accesses.extend(listed().into_iter().map(|path| Access { letter: b'o', path }));
        }
        if compares_times(source, &accesses) {
            self.give_up(|| {
                "a precompiled header or `#pragma GCC dependency` compares times".into()
            });
        }
        self.add(accesses, &source.directory);
    }

    fn add(&self, accesses: Vec<Access>, directory: &Path) {
        for Access { letter, mut path } in accesses {
            if directory == self.scratch {
                path = directory.join(path);
            }
            // What is in the scratch folder came with the job, but `..` leads out of it.
            if path.starts_with(&self.scratch) {
                path = without_parent_steps(&path);
                if path.starts_with(&self.scratch) || path.is_dir() {
                    continue;
                } else if letter != b'a' {
                    self.give_up(|| "a source in memory includes a file through `..`".into());
                }
            }
            match letter {
                _ if IRRELEVANT.iter().any(|known| path == Path::new(known)) => {}
                b't' => self.give_up(|| "it uses the time of day".into()),
                b'w' => self.give_up(|| format!("it writes `{}`", path.display())),
                b'a' => self.inputs.borrow_mut().absent.push(path),
                _ => self.inputs.borrow_mut().found.push(path),
            }
        }
    }

    fn give_up(&self, reason: impl FnOnce() -> String) {
        self.inputs.borrow_mut().uncacheable_reason.get_or_insert_with(reason);
    }

    /// Empties the log, and returns its records in order, each once.
    fn drain(&self) -> Vec<Access> {
        let (mut log, mut bytes) = (&self.log, Vec::new());
        let read = log.rewind().and_then(|()| log.read_to_end(&mut bytes));
        if let Err(error) = read.and_then(|size| if size > 0 { log.set_len(0) } else { Ok(()) }) {
            self.give_up(|| format!("the log of its files cannot be read: {error}"));
        }
        let mut seen = HashSet::new();
        let records = bytes.split(|&byte| byte == 0).filter(|record| seen.insert(*record));
        let access = |(&letter, path): (&u8, &[u8])| Access {
            letter,
            path: plain(OsStr::from_bytes(path).as_ref()).into(),
        };
        records.filter_map(<[u8]>::split_first).map(access).collect()
    }
}

/// Whether the times of files may have mattered. The log cannot show it, since clang always asks.
fn compares_times(source: &Source, accesses: &[Access]) -> bool {
    let has_pragma = |text: &[u8]| {
        let text = String::from_utf8_lossy(text);
        text.match_indices("dependency").any(|(at, word)| {
            let (before, after) = (text[..at].trim_end(), text[at + word.len()..].trim_start());
            let line = before.rsplit('\n').next().unwrap_or_default();
            // `_Pragma` has a capital, and a macro may hide it.
            ["GCC", "clang", "*/", "\\"].iter().any(|end| before.ends_with(end))
                && (line.contains("ragma") || after.starts_with(['"', '<']))
        })
    };
    let files = accesses.iter().filter(|Access { letter, path }| {
        *letter == b'o' && path.is_file() && !path.ends_with(PRECOMPILED_HEADER)
    });
    (files.filter_map(|access| fs::read(&access.path).ok()))
        .any(|text| text.starts_with(PRECOMPILED_HEADER_MAGIC) || has_pragma(&text))
        || has_pragma(source.arguments.join(" ").as_bytes())
}

/// `a.h` for `./a.h`.
fn plain(path: &Path) -> &Path {
    path.strip_prefix(".").ok().filter(|rest| *rest != Path::new("")).unwrap_or(path)
}

/// The same place as `path`, if no link is on the way.
fn without_parent_steps(path: &Path) -> PathBuf {
    let mut direct = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir || !direct.pop() {
            direct.push(part);
        }
    }
    direct
}
