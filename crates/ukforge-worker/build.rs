//! Builds what the library embeds: the worker program, and a resident shim for each installed LLVM
//! that has its development files. With no LLVM at all, the build still succeeds.

use std::{
    env,
    error::Error,
    fs,
    hash::{DefaultHasher, Hasher},
    path::{Path, PathBuf},
    process::Command,
    thread,
};

#[allow(dead_code, unreachable_pub)]
#[path = "src/installation.rs"]
mod installation;

use installation::Installation;

type Result<T, E = Box<dyn Error + Send + Sync>> = std::result::Result<T, E>;

const SHIM_SOURCES: [&str; 2] = ["shim/resident.cpp", "shim/resident.h"];

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rustc-check-cfg=cfg(inside_worker)");
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rerun-if-env-changed=UKFORGE_CLANG");
    // Installing or upgrading LLVM changes which shims there should be.
    for packages in ["/var/lib/dpkg/status", "/var/lib/rpm", "/var/lib/pacman/local"] {
        if Path::new(packages).exists() {
            println!("cargo::rerun-if-changed={packages}");
        }
    }

    let (shims, worker) = thread::scope(|scope| {
        let worker = scope.spawn(|| build_worker(&out));
        (build_shims(&out), worker.join())
    });
    worker.map_err(|_| "building the worker panicked")??;
    // Of the sources, so that every build of one release can share a cache.
    println!(
        "cargo::rustc-env=UKFORGE_WORKER_HASH={:016x}",
        hash_files(&files_below(&["shim".into(), "src".into()])?)?
    );
    fs::write(out.join("shims.rs"), format!("&[{}]", shims?.join(", ")))?;
    Ok(())
}

fn build_worker(out: &Path) -> Result<()> {
    let rustc = || -> Result<Command> {
        let mut rustc = Command::new(env::var("RUSTC")?);
        rustc.args(["--edition=2024", "--cap-lints=allow", "-Copt-level=1", "-Cpanic=abort"]);
        rustc.args(["-Cstrip=symbols", "--target", &env::var("TARGET")?]);
        if let Ok(linker) = env::var("RUSTC_LINKER") {
            rustc.arg(format!("-Clinker={linker}"));
        }
        Ok(rustc)
    };
    let (library, program) = (out.join("libukforge_worker.rlib"), out.join("ukforge-worker"));
    run(rustc()?
        .args(["src/lib.rs", "--crate-name=ukforge_worker", "--crate-type=rlib"])
        .args(["--cfg=inside_worker", "-o"])
        .arg(&library))?;
    run(rustc()?.args(["src/bin/ukforge-worker/main.rs", "--extern=ukforge_worker", "-L"]).args([
        out,
        Path::new("-o"),
        &program,
    ]))
}

/// Returns a Rust expression for each shim, or for the reason why there is none.
fn build_shims(out: &Path) -> Result<Vec<String>> {
    if env::var("TARGET")? != env::var("HOST")? {
        return Ok(Vec::new());
    }
    let named = env::var_os("UKFORGE_CLANG").and_then(|name| Installation::named(&name).ok());
    let mut installations: Vec<_> = named.into_iter().chain(Installation::search()).collect();
    installations.retain(|installation| installation.missing_development_file().is_none());
    installations.sort_by_key(Installation::library_fingerprint);
    installations.dedup_by_key(|installation| installation.library_fingerprint());

    let mut shims = Vec::new();
    for installation in &installations {
        let fingerprint = installation.library_fingerprint();
        let library = match build_shim(installation, out) {
            Ok(path) => format!("Ok(include_bytes!({path:?}))"),
            Err(error) => {
                let clang = installation.clang.display();
                println!("cargo::warning=no resident front end for {clang}: see `ukforge doctor`");
                format!("Err({:?})", error.to_string())
            }
        };
        shims.push(format!("Shim {{ fingerprint: {fingerprint:?}, library: {library} }}"));
    }
    Ok(shims)
}

fn build_shim(installation: &Installation, out: &Path) -> Result<PathBuf> {
    // Clang's headers take seconds to compile, so the name says when there is nothing to do.
    let sources = hash_files(&SHIM_SOURCES)?;
    let shim = out.join(format!("{}-{sources:016x}.so", installation.library_fingerprint()));
    if shim.exists() {
        return Ok(shim);
    }
    let partial = out.join("partial.so");
    let mut build = cc::Build::new();
    // The shim only passes calls on, so optimising it would buy nothing.
    build.cpp(true).opt_level(0).debug(false).warnings(false).cargo_metadata(false);
    run(build
        .try_get_compiler()?
        .to_command()
        .args(["-std=c++17", "-shared", "-fPIC", "-fno-rtti", "-fno-exceptions", "-DNDEBUG", "-s"])
        .args(["-fvisibility=hidden", "-Wl,--exclude-libs,ALL", "-Wl,--gc-sections", "-isystem"])
        .arg(installation.root.join("include"))
        .arg(SHIM_SOURCES[0])
        .args(installation::LLD_ARCHIVES.map(|name| installation.library_dir.join(name)))
        .args(installation.libclang_cpp.iter().chain([&installation.libllvm]))
        .arg("-o")
        .arg(&partial))?;
    fs::rename(partial, &shim)?;
    Ok(shim)
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        let errors: Vec<_> = log.lines().filter(|line| line.contains("error")).take(8).collect();
        return Err(format!("{program} failed: {}", errors.join("\n")).into());
    }
    Ok(())
}

fn files_below(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            let children: Vec<_> =
                fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
            files.extend(files_below(&children)?);
        } else {
            files.push(path.clone());
        }
    }
    files.sort();
    Ok(files)
}

fn hash_files(paths: &[impl AsRef<Path>]) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    for path in paths {
        hasher.write(&fs::read(path)?);
    }
    Ok(hasher.finish())
}
