//! Looks up a ukernel that `build.rs` has built. Run it with `cargo run` in this folder.

use ukforge_toc::Target;

mod ukernels {
    include!(concat!(env!("OUT_DIR"), "/ukernels/toc.rs"));
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for arch in ["gfx942", "gfx90a"] {
        match ukernels::TOC.lookup(arch.parse::<Target>()?, "axpy") {
            Ok(ukernel) => println!("{arch}: axpy is {}", ukernel.signature()),
            Err(refusal) => println!("{arch}: {refusal}"),
        }
    }
    Ok(())
}
