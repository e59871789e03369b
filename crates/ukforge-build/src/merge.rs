//! Joins folders that were built apart, as when a build system runs one action per source and arch.

use std::{path::Path, time::Instant};

use crate::{
    ArchReport, Build, Report,
    catalog::{Catalog, Table},
    emit,
    error::{Error, Result},
    output::{Ledger, Snapshot, Transaction},
    symbols,
};

impl Build {
    /// Writes what [`run`](Self::run) would, but takes the bitcode from `folders` that were built
    /// before, and so needs no clang. It makes the checks that no single source can.
    ///
    /// The manifest still gives the archs and the names. An arch that no folder has gets an empty
    /// table.
    pub fn merge(&self, folders: &[impl AsRef<Path>]) -> Result<Report> {
        let start = Instant::now();
        let (manifest, selected) = self.load_manifest()?;
        let out = self.out_folder();
        let is_out = |folder: &Path| {
            out.canonicalize().is_ok_and(|out| folder.canonicalize().is_ok_and(|f| f == out))
        };
        if let Some(folder) = folders.iter().map(AsRef::as_ref).find(|folder| is_out(folder)) {
            let problem = "it is also the output folder; merge into another".into();
            return Err(Error::Unreadable { path: folder.to_owned(), problem });
        }
        let (mut transaction, _) = Transaction::begin(&out, || {})?;
        let entries = manifest.archs.iter().filter(|entry| selected.contains(entry.target.arch()));
        let mut tables: Vec<Table> = entries.map(Table::empty).collect();
        for folder in folders {
            add_folder(folder.as_ref(), &mut tables, &mut transaction)?;
        }
        tables.iter_mut().try_for_each(symbols::sort_and_check)?;

        let catalog = Catalog::new(tables);
        let outputs =
            emit::stage(self.emit.iter().copied(), &manifest, &catalog, &mut transaction)?;
        let changed_files = transaction.commit(&Ledger { outputs, ..Ledger::default() })?;
        if self.stateless {
            transaction.leave_no_state();
        }
        let archs = catalog.archs.iter().map(|table| ArchReport::new(table, &[])).collect();
        Ok(Report { out, archs, changed_files, elapsed: start.elapsed(), watched: Vec::new() })
    }
}

fn add_folder(folder: &Path, tables: &mut [Table], transaction: &mut Transaction) -> Result<()> {
    let snapshot = Snapshot::take(folder);
    for part in Catalog::read(&snapshot)?.archs {
        let Some(table) = tables.iter_mut().find(|table| table.arch() == part.arch()) else {
            continue;
        };
        if part.target != table.target {
            let [built, wanted] =
                [part.target, table.target].map(|t| format!("{t} ({})", t.wave_size()));
            let problem =
                format!("it was built for {built}, and the manifest says {wanted}; build it again");
            return Err(Error::Unreadable { path: folder.to_owned(), problem });
        }
        for entry in &part.ukernels {
            transaction.stage(&entry.file, &entry.read_bitcode(&snapshot)?)?;
        }
        table.ukernels.extend(part.ukernels);
        table.variables.extend(part.variables);
    }
    Ok(())
}
