#![no_main]

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    ukforge_build::fuzzing::toc(json);
});
