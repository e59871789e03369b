//! Opens a database, and makes sure that it is ours and as we left it.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::Path,
};

use rusqlite::{Connection, OpenFlags, TransactionBehavior, config::DbConfig};

use crate::{
    error::{Problem, Result},
    store::PATIENCE,
};

/// Every name ends in the schema's version, so that releases can share a file.
const SCHEMA: &str = include_str!("schema.sql");
const APPLICATION_ID: [u8; 4] = *b"ukfg";
const APPLICATION_ID_OFFSET: u64 = 68;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    ReadOnly,
    /// For reading, and for writing if the file allows it.
    Existing,
    Create,
}

/// Gives nothing if there are no tables yet, and `access` does not make them.
pub(super) fn open(path: &Path, access: Access) -> Result<Option<Connection>> {
    if access != Access::Create && !path.exists() {
        return Ok(None);
    }
    let mut connection = connect(path, access)?;
    let validated = validate(&connection).and_then(|has_tables| {
        if has_tables || access != Access::Create {
            return Ok(has_tables);
        }
        create_tables(&mut connection).map(|()| true)
    });
    match validated {
        Ok(has_tables) => Ok(has_tables.then_some(connection)),
        Err(Problem::Damaged(_)) if !is_ours(path) => Err(Problem::Foreign),
        Err(problem) => Err(problem),
    }
}

/// Empties a database of ours, whatever state it is in.
pub(super) fn reset(path: &Path) -> Result<()> {
    if !is_ours(path) {
        return open(path, Access::Existing).map(drop);
    }
    let connection = connect(path, Access::Existing)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, true)?;
    match connection.execute_batch("VACUUM").map_err(Problem::from) {
        // SQLite gives up on a damaged header. Nobody can be using such a file.
        Err(Problem::Damaged(_)) => Ok(File::create(path).map(drop)?),
        other => other,
    }
}

fn connect(path: &Path, access: Access) -> Result<Connection> {
    let flags = match access {
        Access::ReadOnly => OpenFlags::SQLITE_OPEN_READ_ONLY,
        Access::Existing => OpenFlags::SQLITE_OPEN_READ_WRITE,
        Access::Create => {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE
        }
    };
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

/// Reads the header itself, since SQLite will not look at a file that is damaged.
fn is_ours(path: &Path) -> bool {
    let mut id = [0; 4];
    File::open(path).and_then(|file| file.read_exact_at(&mut id, APPLICATION_ID_OFFSET)).is_ok()
        && id == APPLICATION_ID
}

/// Whether this version's tables are there.
fn validate(connection: &Connection) -> Result<bool> {
    // One statement, so that a process that is creating the tables is seen before or after.
    let query = "SELECT application_id, name, sql FROM pragma_application_id, sqlite_schema WHERE sql NOT NULL";
    let mut statement = connection.prepare(query)?;
    let rows = statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    let objects: Vec<(i32, String, String)> = rows.collect::<Result<_, _>>()?;
    if objects.iter().any(|(id, ..)| id.to_be_bytes() != APPLICATION_ID) {
        return Err(Problem::Foreign);
    }
    // The journal keeps a killed process from doing harm. Only a power cut needs syncing too, and
    // checksums catch what that does. The default journal is kept: a write-ahead log needs files
    // beside the database, so that one could neither be copied alone nor read in a read-only folder.
    connection.execute_batch("PRAGMA synchronous = OFF")?;
    let found: Vec<&str> = objects
        .iter()
        .filter(|(_, name, _)| name.ends_with("_v1"))
        .map(|(.., sql)| &**sql)
        .collect();
    let mut expected =
        SCHEMA.split("\n\n").map(|statement| statement.trim_end().trim_end_matches(';'));
    match found.is_empty() {
        true => Ok(false),
        false if expected.all(|statement| found.contains(&statement)) => Ok(true),
        false => Err(Problem::UnexpectedSchema),
    }
}

fn create_tables(connection: &mut Connection) -> Result<()> {
    // The file then shrinks at each commit that frees pages.
    connection.execute_batch("PRAGMA auto_vacuum = FULL")?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let count = "SELECT count(*) FROM sqlite_schema WHERE name = 'entries_v1'";
    // Another process may have been quicker.
    if transaction.query_row(count, [], |row| row.get::<_, i64>(0))? == 0 {
        transaction.pragma_update(None, "application_id", i32::from_be_bytes(APPLICATION_ID))?;
        transaction.execute_batch(SCHEMA)?;
    }
    Ok(transaction.commit()?)
}
