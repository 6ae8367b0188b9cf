#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| assert!(!htlog::explain(text, None, None).is_empty()));
