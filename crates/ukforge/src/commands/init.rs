use std::path::PathBuf;

use clap::Args;
use ukforge_toc::{Arch, ArchSet, Target};

use crate::{
    failure::{Failure, Outcome},
    output,
};

const FILES: [(&str, &str); 3] = [
    ("ukernels/axpy.c", include_str!("../../templates/axpy.c")),
    ("ukernels/axpy.test.toml", include_str!("../../templates/axpy.test.toml")),
    ("ukernels/axpy.test.c", include_str!("../../templates/axpy.test.c")),
];

/// Start a folder with a manifest, a ukernel and its test
#[derive(Args)]
#[command(after_help = "Example:\n  ukforge init my-ukernels --arch MI300X --arch gfx1100")]
pub(crate) struct Arguments {
    /// The folder, which may exist
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// An arch or a product to build for; repeat it for more
    #[arg(long, default_values = ["gfx942", "gfx1100"])]
    arch: Vec<Target>,
}

pub(crate) fn run(Arguments { folder, arch }: &Arguments) -> Outcome {
    let manifest = manifest(arch);
    let files = [("arch.toml", manifest.as_str())].into_iter().chain(FILES);
    let files: Vec<(PathBuf, &str)> = files.map(|(name, text)| (folder.join(name), text)).collect();
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        let message =
            format!("{} exists, so nothing was written; name another folder", path.display());
        return Err(Failure::No(message));
    }
    output::write_files(
        &files.iter().map(|(path, text)| (path.as_path(), text)).collect::<Vec<_>>(),
    )?;
    files.iter().try_for_each(|(path, _)| output::print(path.display()))?;
    output::note("Next, in that folder: `ukforge test`, then `ukforge build`");
    Ok(())
}

/// Of several targets with one arch, the first counts.
fn manifest(targets: &[Target]) -> String {
    let table = |arch: Arch| {
        let target = targets.iter().find(|target| target.arch() == arch)?;
        let features =
            target.features().map(|(name, on)| format!("\"{name}{}\"", if on { '+' } else { '-' }));
        Some(match features.collect::<Vec<_>>().join(", ").as_str() {
            "" => format!("[arch.{arch}]\n"),
            features => format!("[arch.{arch}]\nfeatures = [{features}]\n"),
        })
    };
    let archs: ArchSet = targets.iter().map(|target| target.arch()).collect();
    let tables: String = archs.iter().filter_map(table).collect();
    format!("# Each source under ukernels/ is built for each of these archs.\n{tables}")
}
