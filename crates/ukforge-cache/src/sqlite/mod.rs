//! A store in one SQLite file.

mod connection;

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use connection::Access;
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};

use crate::{
    entry::{Address, Entry},
    error::{Problem, Result},
    store::{Limits, NOTES, PATIENCE, Place, Store, Stored, choose_slot},
};

/// A hit should not cost a transaction, so uses are written this many at a time, or at the end.
const USES_PER_WRITE: usize = 256;
/// The order of use is not worth a long wait.
const PATIENCE_FOR_USES: Duration = Duration::from_millis(20);

pub(crate) struct Database {
    path: PathBuf,
    read_only: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    connection: Option<Connection>,
    unwritten_uses: Vec<(Place, SystemTime)>,
}

impl Database {
    pub(crate) fn new(path: &Path, read_only: bool) -> Self {
        Self { path: path.to_owned(), read_only, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `action` unless there is no database yet.
    fn read<T: Default>(&self, action: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let mut state = self.state();
        if state.connection.is_none() {
            let access = if self.read_only { Access::ReadOnly } else { Access::Existing };
            state.connection = connection::open(&self.path, access)?;
        }
        let result = state.connection.as_ref().map_or_else(|| Ok(T::default()), action);
        // Somebody may have cleared or replaced the file, so the next call looks at it afresh.
        result.inspect_err(|_| state.connection = None)
    }

    /// Runs `action` in a transaction, creating the database if need be.
    fn write(&self, action: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        let state = &mut *self.state();
        if state.connection.is_none() {
            state.connection = connection::open(&self.path, Access::Create)?;
        }
        state.in_transaction(action).inspect_err(|_| state.connection = None)
    }
}

impl State {
    fn in_transaction(&mut self, action: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        let uses = std::mem::take(&mut self.unwritten_uses);
        let Some(connection) = &mut self.connection else { return Ok(()) };
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (place, time) in uses {
            let update = "UPDATE entries_v1 SET last_used = ? WHERE address = ? AND slot = ?";
            transaction.prepare_cached(update)?.execute(params![
                seconds(time),
                place.address,
                place.slot
            ])?;
        }
        action(&transaction)?;
        Ok(transaction.commit()?)
    }

    /// Failure is fine: a database that is read-only or busy still serves hits.
    fn write_uses(&mut self) {
        let wait = |state: &Self, time| {
            state.connection.as_ref().map(|connection| connection.busy_timeout(time))
        };
        if !self.unwritten_uses.is_empty() {
            wait(self, PATIENCE_FOR_USES);
            let _ = self.in_transaction(|_| Ok(()));
            wait(self, PATIENCE);
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.write_uses();
    }
}

impl Store for Database {
    fn load(&self, address: Address) -> Result<Vec<(Place, Vec<u8>)>> {
        let present = self.read(|connection| rows_at(connection, address))?;
        Ok(present.into_iter().map(|stored| (stored.place, stored.bytes)).collect())
    }

    fn touch(&self, place: Place) {
        let mut state = self.state();
        state.unwritten_uses.push((place, SystemTime::now()));
        if state.unwritten_uses.len() >= USES_PER_WRITE {
            state.write_uses();
        }
    }

    fn save(&self, entries: &[(Entry, SystemTime)], limits: Limits) -> Result<()> {
        self.write(|connection| {
            entries.iter().try_for_each(|(entry, last_used)| insert(connection, entry, *last_used))?;
            if !is_within(connection, limits)? {
                let oldest = "DELETE FROM entries_v1 WHERE rowid = (SELECT rowid FROM entries_v1 ORDER BY last_used LIMIT 1)";
                let mut remove_oldest = connection.prepare_cached(oldest)?;
                while !is_within(connection, limits.after_pruning())? && remove_oldest.execute([])? > 0 {}
            }
            Ok(())
        })
    }

    fn scan(&self, visit: &mut dyn FnMut(Stored)) -> Result<()> {
        self.state().write_uses();
        let mut last = 0;
        // A page at a time, because a reader keeps every writer waiting.
        loop {
            let page: Vec<(i64, Stored)> = self.read(|connection| {
                let query = "SELECT address, slot, last_used, entry, rowid FROM entries_v1 WHERE rowid > ? ORDER BY rowid LIMIT 64";
                let mut statement = connection.prepare_cached(query)?;
                let rows = statement.query_map([last], |row| Ok((row.get(4)?, stored(row)?)))?;
                Ok(rows.collect::<Result<_, _>>()?)
            })?;
            let Some(&(end, _)) = page.last() else { return Ok(()) };
            last = end;
            page.into_iter().for_each(|(_, stored)| visit(stored));
        }
    }

    fn remove(&self, places: &[Place]) -> Result<()> {
        if places.is_empty() {
            return Ok(());
        }
        self.write(|connection| places.iter().try_for_each(|&place| delete(connection, place)))
    }

    fn clear(&self) -> Result<()> {
        // Rows are deleted where that works, so that other processes keep their tables.
        let emptied = self.check().and_then(|()| match self.path.exists() {
            true => self.write(|connection| {
                Ok(connection.execute_batch("DELETE FROM entries_v1; DELETE FROM notes_v1")?)
            }),
            false => Ok(()),
        });
        match emptied {
            Err(Problem::Damaged(_) | Problem::UnexpectedSchema) => connection::reset(&self.path),
            other => other,
        }
    }

    fn check(&self) -> Result<()> {
        self.read(|connection| {
            match connection
                .query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))?
            {
                verdict if verdict == "ok" => Ok(()),
                verdict => Err(Problem::Damaged(verdict.replace('\n', " "))),
            }
        })
    }

    fn note(&self, address: Address) -> Result<Option<Vec<u8>>> {
        self.read(|connection| {
            let mut statement =
                connection.prepare_cached("SELECT note FROM notes_v1 WHERE address = ?")?;
            Ok(statement.query_row([address], |row| row.get(0)).optional()?)
        })
    }

    fn save_note(&self, address: Address, bytes: &[u8]) -> Result<()> {
        self.write(|connection| {
            let old = "DELETE FROM notes_v1 WHERE address = ? OR rowid <= (SELECT max(rowid) + 1 - ? FROM notes_v1)";
            connection.execute(old, params![address, NOTES as i64])?;
            connection.execute("INSERT INTO notes_v1 VALUES (?, ?)", params![address, bytes])?;
            Ok(())
        })
    }
}

fn rows_at(connection: &Connection, address: Address) -> Result<Vec<Stored>> {
    let query = "SELECT address, slot, last_used, entry FROM entries_v1 WHERE address = ?";
    Ok(connection.prepare_cached(query)?.query_map([address], stored)?.collect::<Result<_, _>>()?)
}

/// An entry that is not even a blob reads as empty, which is to say as damaged.
fn stored(row: &Row<'_>) -> rusqlite::Result<Stored> {
    let bytes: Vec<u8> = row.get(3).unwrap_or_default();
    let since_epoch = Duration::try_from_secs_f64(row.get(2).unwrap_or(0.0)).unwrap_or_default();
    Ok(Stored {
        place: Place { address: row.get(0)?, slot: row.get(1)? },
        size: bytes.len() as u64,
        last_used: SystemTime::UNIX_EPOCH
            .checked_add(since_epoch)
            .unwrap_or(SystemTime::UNIX_EPOCH),
        bytes,
    })
}

fn insert(connection: &Connection, entry: &Entry, last_used: SystemTime) -> Result<()> {
    let (Entry { key, provenance, .. }, bytes, time) = (entry, entry.encode(), seconds(last_used));
    let address = key.address();
    let slot = choose_slot(entry, &rows_at(connection, address)?);
    // Not `REPLACE`, which would skip the trigger that counts.
    delete(connection, Place { address, slot })?;
    connection
        .prepare_cached("INSERT OR IGNORE INTO toolchains_v1 VALUES (?, ?, ?, ?, 0)")?
        .execute(params![key.toolchain, provenance.version, provenance.path, time])?;
    let (options, size) = (key.options.join(" "), bytes.len() as i64);
    connection
        .prepare_cached("INSERT INTO entries_v1 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
        .execute(params![
            address,
            slot,
            provenance.version,
            key.toolchain,
            key.device,
            key.name,
            options,
            size,
            time,
            bytes
        ])?;
    Ok(())
}

fn delete(connection: &Connection, Place { address, slot }: Place) -> Result<()> {
    let mut statement =
        connection.prepare_cached("DELETE FROM entries_v1 WHERE address = ? AND slot = ?")?;
    Ok(statement.execute(params![address, slot]).map(drop)?)
}

/// The bound is on the file as it will be after the commit, indexes and all.
fn is_within(connection: &Connection, limits: Limits) -> Result<bool> {
    let number =
        |query| connection.prepare_cached(query)?.query_row([], |row| row.get::<_, i64>(0));
    let pages = number("PRAGMA page_count")? - number("PRAGMA freelist_count")?;
    let entries = number("SELECT ifnull(sum(entries), 0) FROM toolchains_v1")?;
    Ok(limits.allow((pages * number("PRAGMA page_size")?) as u64, entries as u64))
}

fn seconds(time: SystemTime) -> f64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}
