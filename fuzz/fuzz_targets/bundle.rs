#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    ukforge_sim::fuzzing::bundle(bytes);
});
