//! Device libraries where distributions, conda and Triton keep them.

use ukforge_llvm::DeviceLibraries;
use ukforge_toc::{Arch, Target};

use super::*;

const ARCHS: [&str; 4] = ["gfx942", "gfx950", "gfx1100 --wave-size 64", "gfx1201 --wave-size 64"];
const CONDA_FOLDER: &str = "device-libs/lib/amdgcn/bitcode";

/// In a folder that sees none of the user's libraries.
fn folder() -> Folder {
    let folder = Folder::new().env_inside("XDG_DATA_HOME", "data").env("CONDA_PREFIX", "");
    let declarations = "int __ockl_wfred_min_i32(int); float __ocml_sin_f32(float);";
    let value = "__ockl_wfred_min_i32(100 - i) + (int)(1000 * __ocml_sin_f32(i / 64 + 1))";
    folder.write("k.c", &kernel(declarations, value));
    folder.env("ROCM_PATH", "").env("HIP_DEVICE_LIB_PATH", "")
}

#[track_caller]
fn serves_todays_archs(folder: &Folder, found_in: &str) {
    for arch in ARCHS {
        assert_eq!(folder.words_from(&format!("--arch {arch} k.c")), [37 + 841; 64], "{arch}");
    }
    folder.ukforge("doctor --arch gfx942,gfx950").prints(found_in).prints("(gfx942, gfx950)");
}

#[test]
#[ignore = "needs other toolchains"]
fn a_conda_environment_has_them() {
    serves_todays_archs(&folder().env("CONDA_PREFIX", &installed("device-libs")), CONDA_FOLDER);
}

#[test]
#[ignore = "needs Triton"]
fn tritons_wheel_has_them() {
    let python = PathBuf::from(env::var("UKFORGE_TEST_PYTHON").expect("a Python that has Triton"));
    let path = format!("{}:{}", python.parent().unwrap().display(), env::var("PATH").unwrap());
    serves_todays_archs(&folder().env("PATH", &path), "triton/backends/amd/lib");
}

#[test]
#[ignore = "needs other toolchains"]
fn ubuntu_and_fedora_keep_them_under_a_clangs_resources() {
    for below in ["lib/clang/17/amdgcn", "lib/clang/19/lib/amdgcn"] {
        let folder = folder().env_inside("ROCM_PATH", "llvm");
        folder.shell(&format!(
            "mkdir -p llvm/{below}; ln -s {} llvm/{below}",
            installed(CONDA_FOLDER)
        ));
        serves_todays_archs(&folder, below);
    }
}

#[test]
#[ignore = "needs micromamba, and Debian's libraries, which are too old for gfx942"]
fn the_command_in_the_error_gets_them() {
    let folder = folder();
    let refusal = folder.ukforge("compile --arch gfx942 k.c -o k.hsaco").exits(1).stderr;
    let command = refusal.split_once("get them with `").unwrap().1.split('`').next().unwrap();
    folder.ukforge("doctor --arch gfx942").prints(command);
    folder.shell(command);
    serves_todays_archs(&folder, "data/ukforge");
}

#[test]
#[ignore = "needs other toolchains"]
fn our_constants_equal_those_of_rocms_files() {
    let libraries = DeviceLibraries { folder: installed(CONDA_FOLDER).into(), know_arch: true };
    let name_and_value = |line: &str| {
        let (name, rest) = line.strip_prefix("@__oclc_")?.split_once(' ')?;
        Some(format!("{name} {}", rest.split_once(" constant ")?.1.split(',').next()?))
    };
    for arch in Arch::all().filter(|arch| arch.oldest_llvm() <= 20) {
        let target = Target::new(arch);
        let ours = String::from_utf8(libraries.load(target, &[]).pop().unwrap().bytes).unwrap();
        let mut ours: Vec<String> = ours.lines().filter_map(name_and_value).collect();
        // Only older releases have this one.
        ours.retain(|constant| !constant.starts_with("daz_opt"));
        let wave64 = if target.wave_size().lanes() == 64 { "on" } else { "off" };
        let files = format!(
            "{{finite_only_off,unsafe_math_off,correctly_rounded_sqrt_on,\
             wavefrontsize64_{wave64},isa_version_{}}}",
            &arch.name()[3..]
        );
        let listing = format!(
            "for f in {}/oclc_{files}.bc; do llvm-dis-22 $f -o -; done",
            installed(CONDA_FOLDER)
        );
        let theirs = Folder::new().shell(&listing).stdout;
        let mut theirs: Vec<String> = theirs.lines().filter_map(name_and_value).collect();
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs, "{arch}");
    }
}
