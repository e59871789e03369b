//! Files, names and machines as people really have them.

use std::{
    ffi::OsStr,
    fs, io,
    os::unix::{ffi::OsStrExt, fs::symlink},
};

use crate::{ARGMAX, Folder, Run};

const UKFORGE: &str = env!("CARGO_BIN_EXE_ukforge");
const SEVEN: &str = "; caf\u{e9}\r
target triple = \"amdgcn-amd-amdhsa\"\r
define amdgpu_kernel void @seven(ptr addrspace(1) %p) {\r
  store i32 7, ptr addrspace(1) %p\r
  ret void\r
}";

impl Folder {
    /// With what `init` writes, and the kernel `SEVEN` as `k.ll` and `k.hsaco`.
    fn with_everything() -> Self {
        let folder = Self::new();
        folder.write("k.ll", SEVEN);
        folder
            .script("ukforge init --arch gfx942 && ukforge compile --arch gfx942 k.ll -o k.hsaco")
            .exits(0);
        folder
    }

    fn write_script(&self, script: &str) {
        self.write("script", &format!("ukforge() {{ timeout 60 '{UKFORGE}' \"$@\"; }}\n{script}"));
    }

    fn script(&self, script: &str) -> Run {
        self.write_script(script);
        self.tool("bash", "script")
    }
}

#[test]
fn ir_is_read_with_any_byte_order_mark() {
    let (folder, text) = (Folder::new(), format!("\u{feff}{SEVEN}"));
    let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    for bytes in [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        fs::write(folder.file("K.LL"), bytes).unwrap();
        folder.ukforge("inspect K.LL").exits(0).prints("seven");
        folder.ukforge("compile --arch gfx942 K.LL --emit asm -o -").exits(0).prints(", 7\n");
    }
}

#[test]
fn a_buffers_file_can_have_any_name() {
    let folder = Folder::with_everything();
    let [operand, name] =
        [&b"out=caf\xe9 =:'.bin:4"[..], b"caf\xe9 =:'.bin"].map(OsStr::from_bytes);
    let output = folder.command(UKFORGE, "run k.hsaco").arg(operand).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(fs::read(folder.path.path().join(name)).unwrap(), [7, 0, 0, 0]);
}

#[test]
fn odd_functions_are_tested_in_an_odd_folder_among_an_editors_files() {
    let folder = Folder::new();
    let write = |name: &str, text: &str| folder.write(&format!("\"é'\\/{name}"), text);
    let names = ["test", "class", "a.b", "$é"];
    let function = |(n, name)| {
        format!("int f{n}(int) asm(\"{name}\"); int f{n}(int x) {{ return x + {n}; }}\n")
    };
    let member = |(n, name)| format!("'{name}' = {{ N = {n} }}\r\n");
    write("arch.toml", "[arch.gfx942]");
    write("ukernels/F.C", &names.iter().enumerate().map(function).collect::<String>());
    let members: String = names.iter().enumerate().map(member).collect();
    let arguments = "x = { in = 'i32' }\r\nresult = { returns = 'i32' }";
    write(
        "ukernels/F.TEST.TOML",
        &format!("\u{feff}[ukernels]\r\n{members}[arguments]\r\n{arguments}"),
    );
    write("lanes.h", "#define LANES 64");
    let reference = "\u{feff}#include \"../lanes.h\"\r
        void reference(int x, int *r) { for (int i = 0; i < LANES; ++i) r[i] = x + N; } // end";
    write("ukernels/F.TEST.C", reference);
    for litter in ["F.C~", "#F.C#", "._F.C", "._F.TEST.TOML", "F.TEST.TOML.bak"] {
        write(&format!("ukernels/{litter}"), "\0\u{5}");
    }
    for (link, to) in [(".#F.C", "me@host.1"), ("here", "."), ("itself", "itself")] {
        symlink(to, folder.file("\"é'\\/ukernels").join(link)).unwrap();
    }
    let test = "test --manifest \"é'\\/arch.toml";
    folder.ukforge(test).exits(0).prints("4 in all, 4 passed");

    write("ukernels/F.TEST.C", "\nnonsense");
    folder.ukforge(&format!("{test} class")).exits(2).prints("\"é'\\/ukernels/F.TEST.C:2:1: error");
    let latin1 = OsStr::from_bytes(b"\xe9.test.toml");
    fs::write(folder.file("\"é'\\/ukernels").join(latin1), "").unwrap();
    folder.ukforge(test).exits(2).complains(".test.toml: its name is not printable UTF-8");
}

#[test]
fn every_command_outlives_a_closed_pipe() {
    let folder = Folder::with_everything().env("UKFORGE_CACHE", "cache");
    folder.write("m.mlir", "module {}");
    for command in [
        "--help",
        "init new",
        "build",
        "merge ukforge-out --out merged",
        "plan",
        "test",
        &format!("query --arch gfx942 {ARGMAX}"),
        &format!("extract --arch gfx942 {ARGMAX} -o -"),
        &format!("iree attach --arch gfx942 --only {ARGMAX} m.mlir -o -"),
        "compile --arch gfx942 k.ll -o -",
        "inspect k.hsaco",
        "run k.hsaco --trace out=seven:4",
        "cache list",
        "doctor",
        "completions bash",
    ] {
        let (_, writer) = io::pipe().unwrap();
        let mut child = folder.command(UKFORGE, command);
        let status = child.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{command}");
    }
    assert_eq!(folder.read("seven"), [7, 0, 0, 0]);
    assert_eq!(folder.read("merged/gfx942/axpy.bc"), folder.read("ukforge-out/gfx942/axpy.bc"));
}

#[test]
fn a_full_disk_leaves_every_output_as_it_was() {
    let folder = Folder::with_everything();
    folder.write_script(
        "mkdir disk && mount -t tmpfs -o size=128k none disk && ukforge build --out disk/out || exit
        echo old >disk/file; cat /dev/zero >disk/rest; echo 'void g(void) {}' >>ukernels/axpy.c
        contents() { find disk -type f ! -name state -exec cksum {} + | sort; }
        before=$(contents)
        for command in 'build --out disk/out --emit c' 'init disk' 'run k.hsaco out=disk/file:4' \\
            'compile --arch gfx942 k.ll -o disk/file'; do
          ukforge $command 2>log; echo $? $(grep -c 'cannot write .*No space left' log)
        done
        [[ $(contents) == \"$before\" ]]",
    );
    let run = folder.tool("unshare", "--map-root-user --mount bash script");
    run.exits(0).prints(&"2 1\n".repeat(4));
}

#[test]
fn limits_are_refused_within_a_cap_on_memory() {
    let folder = Folder::with_everything();
    fs::File::create(folder.file("huge")).unwrap().set_len(3 << 30).unwrap();
    for (command, message) in [
        ("build --manifest /dev/zero", "limit of 1 MiB"),
        ("inspect huge", "limit of 2 GiB"),
        ("run k.hsaco in=huge", "limit of 2 GiB"),
        ("run k.hsaco out=o:2147483649", "limit of 2 GiB"),
        ("run k.hsaco out=o:2147483648", "out of memory for the 2147483648 bytes of o"),
        ("run k.hsaco out=o:4 --threads 1025", "1 to 1024"),
        ("run k.hsaco out=o:4 --dynamic-lds 4000000000", "gfx942 has 65536"),
    ] {
        folder.script(&format!("ulimit -v 2000000; ukforge {command}")).exits(2).complains(message);
    }
}
