#![no_main]

libfuzzer_sys::fuzz_target!(init: invariants::use_one_thread(), |data: &[u8]| invariants::probes(data));
