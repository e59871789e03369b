#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    ukforge_cache::fuzzing::entry(body);
});
