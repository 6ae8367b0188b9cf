#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| htlog::fuzz::submit(text));
