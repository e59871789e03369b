//! The memory that all wrappers of one user share.
//!
//! Each running job has a file with what it expects and what it holds, and keeps that file locked.
//! The system drops the lock however the process ends, so a killed job holds nothing.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    process,
    time::SystemTime,
};

use ukforge_engine::schedule::room_for;
use ukforge_llvm::private_temp_folder;

const FOLDER: &str = "ukforge-wrap-v1";
const CLAIM: &str = "claim-";
/// Held while a job decides whether to start.
const GATE: &str = "gate";
/// A build's files tend to be alike, so this stands in for the peak of one that is new.
const LAST_PEAK: &str = "last-peak";
const USUAL_BYTES: u64 = 256 << 20;

/// A running job's entry.
pub(crate) struct Claim {
    file: File,
    path: PathBuf,
    expected: u64,
    cap: u64,
}

struct Entry {
    path: PathBuf,
    expected: u64,
    held: u64,
}

/// There is none if another user has taken its name.
pub(crate) fn folder() -> Option<PathBuf> {
    private_temp_folder(FOLDER)
}

impl Claim {
    /// Gives nothing if the job does not fit beside those that run. A job alone always fits.
    pub(crate) fn try_new(
        folder: &Path,
        remembered: Option<u64>,
        cap: u64,
    ) -> io::Result<Option<Self>> {
        let last_peak = || fs::read_to_string(folder.join(LAST_PEAK)).ok()?.parse().ok();
        let expected = remembered.or_else(last_peak).unwrap_or(USUAL_BYTES);
        let gate = File::create(folder.join(GATE))?;
        gate.lock()?;
        let others = entries(folder, |dead| drop(fs::remove_file(dead)))?;
        let promised: u64 = others.iter().map(|other| other.expected.max(other.held)).sum();
        if !others.is_empty() && promised + expected > room(&others, cap) {
            return Ok(None);
        }
        let age = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let path = folder.join(format!("{CLAIM}{age:024}-{}", process::id()));
        let claim = Self { file: File::create_new(&path)?, path, expected, cap };
        claim.file.lock()?;
        claim.write(0).map(|()| Some(claim))
    }

    /// Notes what the job holds. If the jobs have outgrown the room, the youngest must give way.
    pub(crate) fn must_give_way(&self, held: u64) -> io::Result<bool> {
        self.write(held)?;
        let all = entries(self.path.parent().unwrap_or(&self.path), |_| ())?;
        let is_youngest = all.len() > 1 && all.iter().all(|other| other.path <= self.path);
        Ok(is_youngest && all.iter().map(|own| own.held).sum::<u64>() > room(&all, self.cap))
    }

    pub(crate) fn note_peak(&self, peak: u64) {
        // Without it, a new job only expects the usual.
        let _ =
            fs::write(self.path.with_file_name(LAST_PEAK), peak.max(USUAL_BYTES / 2).to_string());
    }

    /// The width is fixed, so that one write replaces all.
    fn write(&self, held: u64) -> io::Result<()> {
        self.file.write_all_at(format!("{:20} {held:20}", self.expected).as_bytes(), 0)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // The next job removes a file that stays.
        let _ = fs::remove_file(&self.path);
    }
}

fn room(entries: &[Entry], cap: u64) -> u64 {
    cap.min(room_for(entries.iter().map(|entry| entry.held).sum()))
}

/// The jobs that are alive.
fn entries(folder: &Path, on_dead: impl Fn(&Path)) -> io::Result<Vec<Entry>> {
    let files = fs::read_dir(folder)?.flatten();
    let claims = files.filter(|file| file.file_name().to_string_lossy().starts_with(CLAIM));
    let read = |path: PathBuf| {
        let file = File::open(&path).ok()?;
        if file.try_lock_shared().is_ok() {
            on_dead(&path);
            return None;
        }
        let text = io::read_to_string(file).ok()?;
        let mut numbers = text.split_whitespace().flat_map(str::parse);
        Some(Entry { expected: numbers.next()?, held: numbers.next()?, path })
    };
    Ok(claims.filter_map(|file| read(file.path())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_wait_for_room_and_the_youngest_gives_way() {
        let folder = tempfile::tempdir().unwrap();
        let claim = |bytes| Claim::try_new(folder.path(), Some(bytes), 1000).unwrap();
        assert!(claim(5000).is_some(), "a job alone always runs");
        let (old, young) = (claim(500).unwrap(), claim(400).unwrap());
        assert!(claim(200).is_none() && claim(100).is_some());
        assert!(!old.must_give_way(700).unwrap() && !young.must_give_way(300).unwrap());
        assert!(claim(100).is_none(), "what a job holds counts, once that is more");
        assert!(young.must_give_way(301).unwrap() && !old.must_give_way(700).unwrap());

        // This is what a job that was killed leaves.
        young.file.unlock().unwrap();
        assert!(claim(300).is_some() && !young.path.exists());
    }
}
