//! What a runtime does for a kernel: finding it in a bundle, and passing it structs.

use std::{fs, process::Command};

use ukforge_sim::{Argument, Buffer};

use crate::{SIMULATOR, assemble, load, target};

/// A bundle from the real bundler, whose kernels store their own number.
fn bundle(archs: &[&str], flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut bundler = Command::new("clang-offload-bundler-22");
    bundler
        .current_dir(&folder)
        .args(["--type=o", "--output=all", "--input=/dev/null"])
        .args(flags);
    let mut targets = String::from("--targets=host-x86_64-unknown-linux-gnu");
    for (number, arch) in archs.iter().enumerate() {
        let body =
            format!("v_mov_b32 v1, 0; v_mov_b32 v2, {number}; global_store_dword v1, v2, s[0:1]");
        fs::write(folder.path().join(arch), assemble(target(arch), &body)).unwrap();
        bundler.arg(format!("--input={arch}"));
        targets += &format!(",hipv4-amdgcn-amd-amdhsa--{arch}");
    }
    assert!(bundler.arg(targets).status().expect("this test needs the bundler").success());
    fs::read(folder.path().join("all")).unwrap()
}

#[test]
#[ignore = "needs clang-offload-bundler"]
fn a_bundle_gives_the_code_for_an_arch_or_else_for_its_generic_one() {
    for flags in [&[][..], &["--compress"]] {
        let bytes = bundle(&["gfx11-generic", "gfx942", "gfx1100"], flags);
        for (arch, number) in [("gfx942", 1), ("gfx1100", 2), ("gfx1101", 0)] {
            let out = Buffer::new(&[9_u32]);
            SIMULATOR.load_for(&bytes, target(arch)).unwrap().launch("k").arg(&out).run().unwrap();
            assert_eq!(out.to_vec::<u32>(), [number], "{arch}");
        }
        let error = SIMULATOR.load(&bytes).unwrap_err().to_string();
        assert!(
            error.contains("choose an arch of the offload bundle: gfx11-generic, gfx942"),
            "{error}"
        );
        let error = SIMULATOR.load_for(&bytes, target("gfx950")).unwrap_err().to_string();
        assert!(error.contains("no code for gfx950"), "{error}");
        for end in (5..bytes.len() / 2).step_by(61) {
            assert!(SIMULATOR.load_for(&bytes[..end], target("gfx1100")).is_err(), "{end}");
        }
    }
    assert_eq!(SIMULATOR.load(&bundle(&["gfx942"], &[])).unwrap().kernels().count(), 1);
}

#[test]
fn a_struct_holds_pointers_and_may_stand_for_all_arguments() {
    let source = "typedef struct { int by; const int *from; int *to; } Job;
        UK_KERNEL void whole(Job job) { *job.to = *job.from * job.by; }
        UK_KERNEL void apart(int by, const UK_GLOBAL int *from, UK_GLOBAL int *to) { *to = *from * by; }";
    let program = load(target("gfx942"), source, &[]);
    let bytes = [[3, 0, 0, 0].as_slice(), &[0; 20]].concat();
    for kernel in ["whole", "apart"] {
        let (from, to) = (Buffer::new(&[5]), Buffer::zeroed(4));
        let job = Argument::structure(&bytes, [(8, &from), (16, &to)]);
        program.launch(kernel).arg(job).run().unwrap();
        assert_eq!(to.to_vec::<i32>(), [15]);

        let short = Buffer::zeroed(0);
        let job = Argument::structure(&bytes, [(8, &short), (16, &to)]);
        let error = program.launch(kernel).arg(job).run().unwrap_err().to_string();
        assert!(error.contains("the buffer at byte 8 of argument 1"), "{error}");
        let error =
            program.launch(kernel).arg(Argument::structure(&bytes, [(17, &to)])).run().unwrap_err();
        assert!(error.to_string().contains("a pointer at byte 17 is past the end"), "{error}");
    }
}
