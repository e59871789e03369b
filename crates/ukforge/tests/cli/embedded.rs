//! The ukernels that ship, on each arch that they ship for.

use ukforge_embedded::TOC;
use ukforge_toc::Ukernel;

#[test]
fn the_embedded_tables_equal_the_committed_files() {
    let files = ukforge_build::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../generated")).unwrap();
    assert_eq!(files.archs(), TOC.archs());
    assert!(files.symbols().eq(TOC.symbols()));
    for on_disk in files.tables().flat_map(|table| table.ukernels()) {
        let embedded = TOC.lookup(on_disk.target(), on_disk.name()).unwrap();
        let facts = |u: &Ukernel| {
            (u.bitcode().to_vec(), *u.hash(), u.signature().to_owned(), u.llvm_version())
        };
        assert!(facts(embedded) == facts(on_disk), "{embedded:?}");
    }
}
