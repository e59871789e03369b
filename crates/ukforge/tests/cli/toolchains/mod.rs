//! Other people's toolchains, readers and device libraries. `.ci/toolchains` installs them in a
//! folder, which `UKFORGE_TEST_TOOLCHAINS` must name.

mod device_libraries;
mod matrix;
mod readers;
mod shim;
mod static_clang;
mod tables;

use std::env;

use crate::*;

const MAJORS: [u32; 5] = [19, 20, 21, 22, 23];

fn installed(path: &str) -> String {
    let folder =
        env::var("UKFORGE_TEST_TOOLCHAINS").expect("run .ci/toolchains, and name its folder");
    format!("{folder}/{path}")
}

fn conda_clang(major: u32) -> String {
    installed(&format!("clang-{major}/bin/clang"))
}

/// The root of the toolchain that the other tests use.
fn root_of(major: u32) -> String {
    let resources = Folder::new().tool(&format!("clang-{major}"), "-print-resource-dir").exits(0);
    resources.stdout.rsplit_once("/lib/clang/").unwrap().0.into()
}
