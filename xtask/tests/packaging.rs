//! What others get when they install the crates. `scripts/check-install` goes the whole way.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

const CARGO: &str = env!("CARGO");

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

#[test]
fn each_package_holds_its_licence_and_every_file_that_it_includes() -> Result<()> {
    let shell = Shell::new()?;
    let scratch = shell.create_temp_dir()?;
    let (root, manifest) = (scratch.path(), repository().join("Cargo.toml"));
    shell.change_dir(root);
    let package = cmd!(shell, "{CARGO} package --quiet --workspace --no-verify --allow-dirty");
    package
        .args(["--exclude-lockfile", "--target-dir=.", "--manifest-path"])
        .arg(manifest)
        .run()?;

    let (licence, mut includes) = (shell.read_file(repository().join("LICENSE"))?, 0);
    for archive in shell.read_dir("package")? {
        let name = archive.file_name().unwrap().to_string_lossy();
        let Some(name) = name.strip_suffix(".crate").filter(|name| name.starts_with("ukforge"))
        else {
            continue;
        };
        let files = cmd!(shell, "tar -xvzf {archive}").read()?;
        let folder = root.join(name).canonicalize()?;
        assert_eq!(shell.read_file(folder.join("LICENSE"))?, licence, "{name}");
        for file in files.lines().filter(|file| file.ends_with(".rs")) {
            for included in included_by(&shell.read_file(file)?) {
                let path = match included.strip_prefix("$CARGO_MANIFEST_DIR/") {
                    Some(rest) => folder.join(rest),
                    None => root.join(file).with_file_name(included),
                };
                let is_inside = path.canonicalize().is_ok_and(|path| path.starts_with(&folder));
                assert!(is_inside, "{file} includes {included}, which is not in its package");
                includes += 1;
            }
        }
    }
    assert!(includes > 100, "the bitcode alone has more files than the {includes} that were seen");
    Ok(())
}

fn included_by(source: &str) -> impl Iterator<Item = &str> {
    let openings = ["include!(", "include_str!(", "include_bytes!(", "include_dir!(", "#[path ="];
    let rests = openings.into_iter().flat_map(|opening| source.split(opening).skip(1));
    rests.filter_map(|rest| rest.trim_start().strip_prefix('"')?.split('"').next())
}

/// With `std` this would have two panic handlers, and with `alloc` it would lack an allocator.
const LOOKS_UP: &str = r#"
#![no_std]

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }

// The prebuilt `core` names it, and nothing calls it.
#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() {}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let find = |arch: &str| {
        let target: ukforge_toc::Target = arch.parse().ok()?;
        ukforge_embedded::TOC.lookup(target, "uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8").ok()
    };
    let is_found = find("MI300X").is_some_and(|ukernel| ukernel.bitcode().starts_with(b"BC"));
    i32::from(!is_found || find("gfx90a").is_some())
}"#;

#[test]
fn looking_up_needs_no_std_no_allocator_and_no_build_script() -> Result<()> {
    let shell = Shell::new()?;
    let scratch = shell.create_temp_dir()?;
    shell.change_dir(scratch.path());
    let [toc, embedded] =
        ["crates/ukforge-toc", "crates/generated/embedded"].map(|path| repository().join(path));
    let manifest = format!(
        "package = {{ name = 'looks_up', edition = '2024' }}
         lib = {{ path = 'lib.rs', crate-type = ['staticlib'] }}
         profile.dev = {{ panic = 'abort', debug = false, incremental = false }}
         dependencies.ukforge-toc.path = {toc:?}
         dependencies.ukforge-embedded.path = {embedded:?}"
    );
    shell.write_file("Cargo.toml", manifest)?;
    shell.write_file("lib.rs", LOOKS_UP)?;
    shell.copy_file(repository().join("Cargo.lock"), "Cargo.lock")?;

    let build = cmd!(shell, "{CARGO} build --quiet --offline --target-dir target");
    let messages = build.arg("--message-format=json-render-diagnostics").read()?;
    // Only these could run a clang.
    assert!(!messages.contains("\"custom-build\"") && !messages.contains("\"proc-macro\""));
    cmd!(shell, "cc target/debug/liblooks_up.a -Wl,--gc-sections -o looks_up").run()?;
    Ok(shell.cmd(scratch.path().join("looks_up")).run()?)
}
