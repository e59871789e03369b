#![no_main]

use ukforge_llvm::ShortNames;

libfuzzer_sys::fuzz_target!(|symbols: &str| {
    let names = ShortNames::new(symbols.lines());
    assert!(symbols.lines().all(|symbol| names.of(symbol).chars().count() <= 161));
});
