//! A build that skips its work by the last one's summary must still see every change.

use std::{thread, time::Duration};

use crate::*;

/// No summary is saved while a file is too new for its stamp to be trusted.
fn build_until_summarised(folder: &Folder) {
    let summary = folder.file("ukforge-out/.ukforge/summary");
    let _ = fs::remove_file(&summary);
    let is_saved = |_| {
        thread::sleep(Duration::from_millis(50));
        folder.ukforge("build").exits(0);
        summary.exists()
    };
    assert!((0..200).any(is_saved));
}

#[test]
fn each_change_is_seen_after_a_build_with_nothing_to_do() {
    let folder = Folder::new();
    folder.write("arch.toml", "include-dirs = ['first', 'second']\n[arch.gfx942]");
    folder.write("first/other.h", "");
    folder.write("second/v.h", "#define VALUE 1");
    folder.write("ukernels/f.c", "#include <v.h>\nint f(void) { return VALUE; }");
    for (file, text, name, value) in [
        ("second/v.h", "#define VALUE 2", "f", 2),
        ("first/v.h", "#define VALUE 3", "f", 3),
        ("ukforge-out/gfx942/f.bc", "damaged", "f", 3),
        ("ukernels/g.c", "int g(void) { return 4; }", "g", 4),
        ("arch.toml", "include-dirs = ['second']\n[arch.gfx942]", "f", 2),
    ] {
        build_until_summarised(&folder);
        folder.write(file, text);
        folder.ukforge("build").exits(0);
        let bitcode = format!("ukforge-out/gfx942/{name}.bc -o -");
        folder.tool("llvm-dis-22", &bitcode).prints(&format!("ret i32 {value}"));
    }
}
