//! Unsymbolized text is read back the same, and whatever it counts gives a readable profile.

use std::sync::LazyLock;

use elf_image::Image;
use perf_input::unsymbolized::{blocks, push_block};
use profile_gen::{Correlation, Counters, Program};

use crate::{OneFile, written};

static IMAGES: LazyLock<[Image<'static>; 2]> = LazyLock::new(|| {
    let files: [&[u8]; 2] = [
        include_bytes!("../../fixtures/profgen/lines"),
        include_bytes!("../../fixtures/profgen/probes"),
    ];
    files.map(|file| Image::parse(file).unwrap())
});

pub fn unsymbolized(data: &[u8]) {
    const BASE: u64 = 0x1000;
    for block in blocks(data, BASE) {
        let Ok(block) = block else { return };
        let mut text = Vec::new();
        push_block(&mut text, block.context, &block.counts, BASE);
        let again = blocks(&text, BASE).next().unwrap().unwrap();
        assert_eq!((again.context, again.counts), (block.context, block.counts));
    }
    for image in &*IMAGES {
        check_profile(&Program::new(image, &OneFile, Correlation::Best).unwrap(), data);
    }
}

fn check_profile(program: &Program<'_>, text: &[u8]) -> Option<()> {
    let counters = Counters::parse(program, text, program.code_base()).ok()?;
    let profile = profile_gen::generate(program, counters, &Default::default()).ok()?.profile;
    let encoded = sample_profile::encode(&profile, &Default::default()).ok()?;
    sample_profile::read(&written(|out| encoded.write(out))[..], &Default::default()).unwrap();
    Some(())
}
