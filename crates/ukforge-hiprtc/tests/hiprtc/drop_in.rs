//! C programs and AMD's Python bindings, on the drop-in.

use std::fs;

use ukforge_compiler::CodeObject;

use crate::{client::*, *};

const ARCH: &str = "--offload-arch=gfx942";
const KERNEL: &str = "extern \"C\" __global__ void k(float *y) { y[threadIdx.x] += 1; }";

fn tour(client: &Client, arguments: &[&str]) -> String {
    let printed = succeeded(client.command().args(arguments).output().unwrap());
    let run = |file, kernel| run_on_four(&fs::read(client.path(file)).unwrap(), kernel);
    assert_eq!(run("compiled.hsaco", "_Z5scaleIfLi2EEvPT_"), [7.0, 7.0, 10.0, 13.0]);
    assert_eq!(run("linked.hsaco", "k"), [2.0, 4.0, 6.0, 8.0]);
    String::from_utf8(printed).unwrap()
}

#[test]
#[ignore = "needs UKFORGE_TEST_TOOLCHAINS"]
fn one_program_gets_the_same_answers_from_both_libraries() {
    let expected = tour(&Client::new("tour", Library::Real), &["--with-errors"]);
    for library in [Library::Preloaded, Library::Installed] {
        let client = Client::new("tour", library);
        assert_eq!(tour(&client, &["--with-errors"]), expected, "{library:?}");
        assert_eq!(client.take_outcomes(), "missed ".repeat(6) + "forwarded forwarded forwarded");

        let files = client.cache_files();
        assert!(expected.starts_with(&tour(&client, &[])), "{library:?}");
        assert_eq!(client.take_outcomes(), ["served"; 6].join(" "));
        assert_eq!(client.cache_files(), files);
    }
}

#[test]
#[ignore = "needs UKFORGE_TEST_TOOLCHAINS"]
fn with_no_arch_it_takes_the_current_devices() {
    for library in [Library::Real, Library::Preloaded] {
        let client = Client::new("compile", library);
        let on = |device| client.compile(KERNEL).env("MOCK_DEVICE", device).output().unwrap();
        for (device, id) in [("0", "gfx942:sramecc+:xnack-"), ("1", "gfx1100")] {
            assert_eq!(CodeObject::parse(&succeeded(on(device))).unwrap().target_id, id);
        }
        assert_eq!(on("2").status.code(), Some(6), "{library:?}");
        let expected = if library == Library::Real { "" } else { "missed missed forwarded" };
        assert_eq!(client.take_outcomes(), expected);
    }
}

#[test]
#[ignore = "needs UKFORGE_TEST_TOOLCHAINS"]
fn what_it_cannot_serve_goes_to_the_real_library() {
    let client = Client::new("compile", Library::Preloaded);
    let nothing = ("UNUSED", "");
    // Clang 22 refuses this, and hipRTC's older one only warns.
    let lenient = format!("enum E {{ A }}; constexpr E e = E(7); {KERNEL}");
    for (source, option, (name, value), reason) in [
        (KERNEL, "-O3", ("UKFORGE_CLANG", "/nonexistent"), "/nonexistent"),
        (KERNEL, "-save-temps", nothing, "-save-temps"),
        (KERNEL, "-Rpass=inline", nothing, "-Rpass"),
        (&lenient, "-Wno-enum-constexpr-conversion", nothing, "constant expression"),
    ] {
        let output = client.compile(source).args([ARCH, option]).env(name, value).output();
        assert_eq!(run_on_four(&succeeded(output.unwrap()), "k"), [2.0, 3.0, 4.0, 5.0]);
        let log = client.take_log().concat();
        assert!(log.starts_with("forwarded") && log.contains(reason), "{log}");
    }
}

#[test]
#[ignore = "needs UKFORGE_TEST_TOOLCHAINS"]
fn a_link_that_is_forwarded_gets_bitcode_that_the_real_library_reads() {
    let client = Client::new("tour", Library::Preloaded);
    succeeded(client.command().env("HIPRTC_LINK_OPTIONS_APPEND", "-O2").output().unwrap());
    assert_eq!(client.take_outcomes(), "missed missed missed forwarded missed missed");
    let code = fs::read(client.path("linked.hsaco")).unwrap();
    assert_eq!(run_on_four(&code, "k"), [2.0, 4.0, 6.0, 8.0]);
}

#[test]
#[ignore = "needs UKFORGE_TEST_TOOLCHAINS"]
fn amds_python_bindings_work_unchanged() {
    let script = r#"
import sys
from hip import hiprtc
status, program = hiprtc.hiprtcCreateProgram(sys.argv[1].encode(), b"k.hip", 0, [], [])
(status,) = hiprtc.hiprtcCompileProgram(program, 1, [b"--offload-arch=gfx942"])
assert status == hiprtc.hiprtcResult.HIPRTC_SUCCESS
code = bytearray(hiprtc.hiprtcGetCodeSize(program)[1])
hiprtc.hiprtcGetCode(program, code)
sys.stdout.buffer.write(code)
"#;
    let client = Client::new("compile", Library::Installed);
    let run = || {
        let mut python = client.command_for(installed("hip-python/bin/python"));
        let code = succeeded(python.args(["-c", script, KERNEL]).output().unwrap());
        assert_eq!(run_on_four(&code, "k"), [2.0, 3.0, 4.0, 5.0]);
        client.cache_files()
    };
    assert_eq!(run(), run());
    assert_eq!(client.take_outcomes(), "missed served");
}

#[test]
fn with_no_rocm_it_compiles_with_the_built_in_header() {
    let client = Client::new("compile", Library::Alone);
    let code = succeeded(client.compile(KERNEL).output().unwrap());
    assert_eq!(run_on_four(&code, "k"), [2.0, 3.0, 4.0, 5.0]);

    let wrong = client.compile("int x = y;").arg(ARCH).output().unwrap();
    assert_eq!(wrong.status.code(), Some(6));
    let log = String::from_utf8(wrong.stderr).unwrap();
    assert!(log.contains("k.hip:1:9: error: use of undeclared identifier 'y'"), "{log}");
    assert_eq!(client.take_outcomes(), "missed failed");
}

#[test]
fn a_cache_that_is_off_broken_or_tiny_only_costs_time() {
    let client = Client::new("compile", Library::Alone);
    fs::write(client.path("file"), "").unwrap();
    for (name, value) in
        [("UKFORGE_CACHE", ""), ("UKFORGE_CACHE", "file/cache"), ("UKFORGE_CACHE_MAX_SIZE", "1kB")]
    {
        for _ in 0..2 {
            let output = client.compile(KERNEL).arg(ARCH).env(name, value).output().unwrap();
            assert_eq!(run_on_four(&succeeded(output), "k"), [2.0, 3.0, 4.0, 5.0]);
        }
        assert_eq!(client.take_outcomes(), "missed missed", "{name}={value}");
    }
    assert!(client.cache_files().iter().all(|&(_, bytes)| bytes <= 1000));
}

#[test]
fn threads_and_forked_children_compile_at_once() {
    let client = Client::new("crowd", Library::Alone);
    for (cache, outcome) in
        [("cache", "missed"), ("cache", "served"), ("c.db", "missed"), ("c.db", "served")]
    {
        succeeded(client.command().env("UKFORGE_CACHE", client.path(cache)).output().unwrap());
        assert_eq!(client.take_outcomes(), [outcome; 18].join(" "), "{cache}");
        for number in 0..18 {
            let path = client.path(&format!("{number}.hsaco"));
            assert_eq!(run_on_four(&fs::read(&path).unwrap(), "k"), [number as f32; 4]);
            fs::remove_file(path).unwrap();
        }
    }
}
