#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    ukforge_sim::fuzzing::instruction(text);
});
