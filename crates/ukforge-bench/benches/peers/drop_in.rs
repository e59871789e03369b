//! One program that calls hipRTC, with the real library and with the drop-in preloaded.

use std::{
    env, fs,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Stdio},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use ukforge_compiler::{CodeObject, Toolchain};

use crate::{
    link::ARCH,
    machine::installed,
    measure::{self, median, medians},
    report::{Goal, Row, Unit},
};

/// Names any other folder of kernels to measure.
const OTHER_KERNELS: &str = "UKFORGE_TEST_HIP_KERNELS";
const ROUNDS: usize = 3;

pub(crate) fn own(toolchain: &Toolchain) -> Result<Vec<Row>> {
    rows(toolchain, "ordinary kernels", &Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/hip"))
}

pub(crate) fn other(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let Some(folder) = env::var_os(OTHER_KERNELS) else {
        eprintln!("Skipped, since {OTHER_KERNELS} names no folder");
        return Ok(Vec::new());
    };
    rows(toolchain, "other people's files", folder.as_ref())
}

fn rows(toolchain: &Toolchain, name: &str, folder: &Path) -> Result<Vec<Row>> {
    let client = Client::build(toolchain)?;
    let (mut ours, mut theirs) = (client.start(Library::DropIn)?, client.start(Library::Real)?);
    let mut times = Vec::new();
    for mut kernel in Kernel::all_in(folder)? {
        let Some((_, symbols)) = theirs.compile(&kernel)? else { continue };
        let unedited = kernel.clone();
        let mut miss = |driver: &mut Driver<'_>| {
            kernel.source += "\n// An edit.\n";
            driver.time(&kernel, &symbols, "missed")
        };
        let real = |driver: &mut Driver<'_>| driver.time(&unedited, &symbols, "");
        let [miss_later, real_later] =
            medians(ROUNDS, [&mut || miss(&mut ours), &mut || real(&mut theirs)])?;
        ours.time(&unedited, &symbols, "missed")?;
        let [miss_first, hit_first, real_first] = medians(
            ROUNDS,
            [
                &mut || miss(&mut client.start(Library::DropIn)?),
                &mut || client.start(Library::DropIn)?.time(&unedited, &symbols, "served"),
                &mut || real(&mut client.start(Library::Real)?),
            ],
        )?;
        times.push([[miss_later, real_later], [hit_first, real_first], [miss_first, real_first]]);
    }
    ensure!(!times.is_empty(), "hipRTC compiles no .hip file in {}", folder.display());
    let row = |case: usize, what| {
        let side = |side: usize| median(times.iter().map(|kernel| kernel[case][side]).collect());
        Row::new(format!("{} {name}, {what}", times.len()), Unit::Seconds, side(0))
            .against("hipRTC", side(1))
    };
    Ok(vec![
        row(0, "miss").goal(Goal::Speedup(5.0)),
        row(1, "hit in a new process").goal(Goal::Speedup(50.0)),
        row(2, "miss in a new process"),
    ])
}

#[derive(Clone)]
struct Kernel {
    source: String,
    options: Vec<String>,
}

impl Kernel {
    /// Each `NAME.hip`, with the options in `NAME.flags` if there is one.
    fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let folder = fs::canonicalize(folder).with_context(|| folder.display().to_string())?;
        let paths = fs::read_dir(&folder)?.map(|entry| Ok(entry?.path()));
        let mut paths = paths.collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|own| own == "hip"));
        paths.sort();
        let read = |path: &PathBuf| {
            let mut options =
                vec![format!("--offload-arch={ARCH}"), format!("-I{}", folder.display())];
            let flags = fs::read_to_string(path.with_extension("flags")).unwrap_or_default();
            options.extend(flags.split_whitespace().map(String::from));
            Ok(Self { source: fs::read_to_string(path)?, options })
        };
        paths.iter().map(read).collect()
    }
}

#[derive(PartialEq)]
enum Library {
    Real,
    DropIn,
}

/// The program, in a folder that also holds the drop-in's cache and log.
struct Client {
    folder: TempDir,
    clang: PathBuf,
}

impl Client {
    fn build(toolchain: &Toolchain) -> Result<Self> {
        let client = Self { folder: TempDir::new()?, clang: toolchain.clang().into() };
        fs::write(client.path("driver.c"), include_str!("drop_in.c"))?;
        let mut cc = measure::command("cc");
        cc.current_dir(&client.folder).args(["driver.c", "-o", "driver"]);
        measure::run(cc.arg("-Wl,--allow-shlib-undefined").arg(installed("lib/libhiprtc.so")?))?;
        Ok(client)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn start(&self, library: Library) -> Result<Driver<'_>> {
        let mut command = measure::command(self.path("driver"));
        command
            .arg("out.hsaco")
            .current_dir(&self.folder)
            .env("LD_LIBRARY_PATH", installed("lib")?);
        if library == Library::DropIn {
            command.env("LD_PRELOAD", measure::program().with_file_name("libukforge_hiprtc.so"));
            command.env("UKFORGE_CLANG", &self.clang).env("CONDA_PREFIX", installed("")?);
            command.env("UKFORGE_CACHE", self.path("cache"));
            command.env("UKFORGE_HIPRTC_LOG", self.path("log"));
        }
        let process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(Driver { process, client: self })
    }
}

/// A running client.
struct Driver<'a> {
    process: Child,
    client: &'a Client,
}

impl Driver<'_> {
    /// The time by the driver's own clock, and the kernels' symbols. There are none after an error.
    fn compile(&mut self, kernel: &Kernel) -> Result<Option<(f64, Vec<String>)>> {
        fs::write(self.client.path("in.hip"), &kernel.source)?;
        fs::write(self.client.path("log"), "")?;
        let pipes = self.process.stdin.as_mut().zip(self.process.stdout.as_mut());
        let (requests, replies) = pipes.context("the driver has no pipes")?;
        writeln!(requests, "in.hip\t{}", kernel.options.join("\t"))?;
        let mut reply = String::new();
        BufReader::new(replies).read_line(&mut reply)?;
        let ("0", seconds) = reply.trim().split_once(' ').context("the driver has died")? else {
            return Ok(None);
        };
        let kernels = CodeObject::parse(&fs::read(self.client.path("out.hsaco"))?)?.kernels;
        let mut symbols: Vec<_> = kernels.into_iter().map(|kernel| kernel.name).collect();
        symbols.sort();
        Ok(Some((seconds.parse()?, symbols)))
    }

    /// `outcome` is what the drop-in must log, so that no forwarded request is taken for a miss.
    fn time(&mut self, kernel: &Kernel, symbols: &[String], outcome: &str) -> Result<f64> {
        let (seconds, found) = self.compile(kernel)?.context("a kernel does not compile")?;
        ensure!(found == symbols, "expected the kernels {symbols:?}, not {found:?}");
        let log = fs::read_to_string(self.client.path("log"))?;
        ensure!(log.split(' ').nth(1).unwrap_or_default() == outcome, "not {outcome}: {log}");
        Ok(seconds)
    }
}

impl Drop for Driver<'_> {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        let _ = self.process.wait();
    }
}
