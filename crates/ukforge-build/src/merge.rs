//! Joins folders that were built apart, as when a build system runs one action per source and arch.

use std::{collections::BTreeSet, path::Path, time::Instant};

use ukforge_engine::sort_and_check;

use crate::{
    ArchReport, Build, Event, Report,
    catalog::{self, Catalog, Table},
    emit,
    error::{Error, Result, bad_symbol, unreadable},
    family,
    output::{self, Transaction, is_same_folder},
};

impl Build {
    /// Writes what [`run`](Self::run) would, but takes the bitcode from `folders` that were built
    /// before, and so needs no clang. It makes the checks that no single source can.
    ///
    /// The manifest still gives the archs and the names. An arch that no folder has gets an empty
    /// table.
    pub fn merge(&self, folders: &[impl AsRef<Path>]) -> Result<Report> {
        self.merge_with(folders, |_| {})
    }

    /// Like [`merge`](Self::merge), and tells `observe` when it waits for a build.
    pub fn merge_with(
        &self,
        folders: &[impl AsRef<Path>],
        mut observe: impl FnMut(Event<'_>),
    ) -> Result<Report> {
        let start = Instant::now();
        let manifest = self.load_manifest()?;
        let out = self.out_folder();
        let folders = folders.iter().map(AsRef::as_ref);
        if let Some(folder) = folders.clone().find(|folder| is_same_folder(folder, &out)) {
            let problem = "it is also the output folder; merge into another".into();
            return Err(Error::Unreadable { path: folder.to_owned(), problem });
        }
        let (mut transaction, _) =
            Transaction::begin(&out, || observe(Event::Waiting { folder: &out }))?;
        transaction.protect([manifest.path.clone()]);
        let (mut tables, mut families) = (manifest.empty_tables(), BTreeSet::new());
        for folder in folders {
            families.extend(add_folder(
                folder,
                &self.left_out,
                &mut tables,
                &mut transaction,
                &mut observe,
            )?);
        }
        family::check(&self.left_out, families)?;
        tables.iter_mut().try_for_each(sort_and_check).map_err(bad_symbol)?;
        // A progress bar's thread could take a signal during the commit.
        drop(observe);

        let catalog = Catalog::new(tables);
        emit::stage(&self.emit, &manifest, &catalog, &mut transaction)?;
        let changed_files = transaction.commit()?;
        if self.stateless {
            transaction.leave_no_state();
        }
        let archs = catalog.archs.iter().map(|table| ArchReport::new(table, &[])).collect();
        Ok(Report { out, archs, changed_files, elapsed: start.elapsed(), watched: Vec::new() })
    }
}

/// Returns all the families that the folder has.
fn add_folder(
    folder: &Path,
    left_out: &BTreeSet<String>,
    tables: &mut [Table],
    transaction: &mut Transaction,
    observe: impl FnOnce(Event<'_>),
) -> Result<BTreeSet<String>> {
    let snapshot = output::snapshot(folder, observe)?;
    transaction.protect([folder.join(catalog::FILE_NAME)]);
    let catalog = snapshot.catalog().map_err(unreadable)?;
    let families = family::all(&catalog);
    for mut part in catalog.archs {
        transaction.protect(part.ukernels.iter().map(|entry| folder.join(&entry.file)));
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
        part.ukernels.retain(|entry| !left_out.contains(&family::of(entry)));
        part.variables.retain(|variable| !left_out.contains(&family::of_source(&variable.source)));
        for entry in &part.ukernels {
            transaction.stage(&entry.file, snapshot.bitcode(entry).map_err(unreadable)?)?;
        }
        table.ukernels.extend(part.ukernels);
        table.variables.extend(part.variables);
    }
    Ok(families)
}
