//! A connection that follows the file at a path, whatever other processes do to it.

use std::{
    collections::BTreeSet,
    mem,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use rusqlite::{Connection, TransactionBehavior, params};

use super::{
    connection::{self, Access},
    file::{self, Identity},
    seconds,
};
use crate::{
    error::{Problem, Result},
    store::{PATIENCE, Place},
};

/// A hit should not cost a transaction, so uses are written this many at a time, or at the end.
const USES_PER_WRITE: usize = 256;
/// Other processes prune by what is written, so a hit also writes uses that are this old.
const USES_DELAY: Duration = Duration::from_secs(5);
/// For the order of use, and for a database that has been waited for in vain.
const LITTLE_PATIENCE: Duration = Duration::from_millis(5);

pub(super) struct Session {
    path: PathBuf,
    read_only: bool,
    open: Option<(Connection, Option<Identity>)>,
    unwritten_uses: Vec<(Place, SystemTime)>,
}

impl Session {
    pub(super) fn new(path: &Path, read_only: bool) -> Self {
        Self { path: path.to_owned(), read_only, open: None, unwritten_uses: Vec::new() }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `action` unless there is no database yet.
    pub(super) fn read<T: Default>(
        &mut self,
        action: impl Fn(&Connection) -> Result<T>,
    ) -> Result<T> {
        let access = if self.read_only { Access::ReadOnly } else { Access::Existing };
        self.run_patiently(access, |connection| action(connection))
    }

    /// Runs `action` in a transaction, creating the database if need be.
    pub(super) fn write(&mut self, action: impl Fn(&Connection) -> Result<()>) -> Result<()> {
        let uses = mem::take(&mut self.unwritten_uses);
        self.run_patiently(Access::Create, |connection| transact(connection, &uses, &action))
    }

    pub(super) fn record_use(&mut self, place: Place) {
        self.unwritten_uses.push((place, SystemTime::now()));
        let is_due = self.unwritten_uses[0].1.elapsed().is_ok_and(|age| age > USES_DELAY);
        if is_due || self.unwritten_uses.len() >= USES_PER_WRITE {
            self.write_uses();
        }
    }

    /// Failure is fine: a database that is read-only or busy still serves hits.
    pub(super) fn write_uses(&mut self) {
        let uses = mem::take(&mut self.unwritten_uses);
        if !uses.is_empty() {
            let write = |connection: &mut _| transact(connection, &uses, |_| Ok(()));
            let _ = self.run(Access::Existing, 4 * LITTLE_PATIENCE, write);
        }
    }

    /// The process waits for a lock once, however many threads and caches come up against it.
    fn run_patiently<T: Default>(
        &mut self,
        access: Access,
        action: impl Fn(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        let patience = if found_locked().contains(&self.path) { LITTLE_PATIENCE } else { PATIENCE };
        let was_open = self.open.is_some();
        let mut result = self.run(access, patience, &action);
        // Somebody may have emptied or overwritten the file since it was validated.
        if was_open && !matches!(result, Ok(_) | Err(Problem::Locked)) {
            result = self.run(access, patience, &action);
        }
        match result {
            Err(Problem::Locked) => found_locked().insert(self.path.clone()),
            _ => found_locked().remove(&self.path),
        };
        result
    }

    fn run<T: Default>(
        &mut self,
        access: Access,
        patience: Duration,
        action: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        let identity = file::identity(&self.path)?;
        let access = match identity {
            None if access != Access::Create => {
                self.open = None;
                return Ok(T::default());
            }
            Some(Identity { is_too_large_to_write: true, .. }) if access == Access::Create => {
                return Err(Problem::FileSizeLimit);
            }
            Some(Identity { is_too_large_to_write: true, .. }) => Access::ReadOnly,
            _ => access,
        };
        // A file that has only just been made has no known identity, and is opened once more.
        let current =
            self.open.take().filter(|(_, known)| identity.is_some() && *known == identity);
        let mut connection = match current {
            Some((connection, _)) => connection,
            None => match connection::open(&self.path, access, patience)? {
                Some(connection) => connection,
                None => return Ok(T::default()),
            },
        };
        let _locks = file::keep_locks();
        connection.busy_timeout(patience)?;
        let result = action(&mut connection);
        self.open = result.is_ok().then_some((connection, identity));
        result
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.write_uses();
    }
}

fn found_locked() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static PATHS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn transact(
    connection: &mut Connection,
    uses: &[(Place, SystemTime)],
    action: impl FnOnce(&Connection) -> Result<()>,
) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    connection::keep_within_room(&transaction)?;
    for &(Place { address, slot }, time) in uses {
        let update = "UPDATE entries_v1 SET last_used = ? WHERE address = ? AND slot = ?";
        transaction.prepare_cached(update)?.execute(params![seconds(time), address, slot])?;
    }
    action(&transaction)?;
    Ok(transaction.commit()?)
}
