#![no_main]

// The openers keep the fuzzer among the XML and JSON records.
libfuzzer_sys::fuzz_target!(|text: &str| {
    for opener in ["<c>\n", "{\n"] {
        htlog::fuzz::log(&[opener, text].concat());
    }
});
