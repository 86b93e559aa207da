//! Probes lie in address order, and a selection is a part of the whole.

use std::sync::LazyLock;

use bolt_profile::yaml::Profile;
use elf_image::Image;
use probe_decode::{DescriptorSections, Probes};
use symbolize::Symbolizer;

use crate::{OneFile, written};

const APP: &[u8] = include_bytes!("../../fixtures/probes/app");

static PROFILE: LazyLock<Profile> = LazyLock::new(|| {
    let text = include_bytes!("../../fixtures/probes/app.yaml");
    let mut profile = bolt_profile::yaml::read("app.yaml", &text[..]).unwrap().profile;
    profile.header.build_id.clear();
    profile
});

/// `data` takes the place of the fixture's probes, and then of its descriptors.
pub fn probes(data: &[u8]) {
    for name in [".pseudo_probe", ".pseudo_probe_desc"] {
        let index = Image::parse(APP).unwrap().section(name).unwrap().id.index();
        let e_shoff = usize::from_le_bytes(APP[40..48].try_into().unwrap());
        let mut file = [APP, data].concat();
        let sh_offset_and_size = [APP.len() as u64, data.len() as u64].map(u64::to_le_bytes);
        file[e_shoff + 64 * index + 24..][..16].copy_from_slice(sh_offset_and_size.as_flattened());
        check_probes(&Image::parse(&file).unwrap());
    }
}

pub fn elf(data: &[u8]) {
    let Ok(image) = Image::parse(data) else { return };
    check_probes(&image);
    check_dwarf(&image);
}

fn check_probes(image: &Image<'_>) -> Option<()> {
    let symbols = image.symbols().ok()?;
    let all = Probes::decode(image, &symbols, |_| true).ok()?;
    let is_wanted = |function| symbols.aliases(function)[0].name.len() % 2 == 0;
    for function in Probes::decode(image, &symbols, is_wanted).unwrap().functions() {
        let probes = function.probes();
        assert!(probes.is_sorted_by_key(|probe| probe.offset()));
        assert_eq!(probes.len(), all.function(function.id).unwrap().probes().len());
        probes.iter().for_each(|probe| function.inline_path(probe.node()).for_each(drop));
    }
    DescriptorSections::read(image).ok()?.used_by(&all).ok()?;

    let matched = probe_attach::Matched::new(image, PROFILE.clone()).ok()?;
    let profile = matched.decode().ok()?.attach().ok()?.finish().ok()?.profile;
    bolt_profile::yaml::read("annotated", &written(|out| profile.write(out))[..]).unwrap();
    Some(())
}

fn check_dwarf(image: &Image<'_>) -> Option<()> {
    let symbolizer = Symbolizer::new(image, &OneFile).ok()??;
    let functions = symbolizer.functions().ok()?;
    let mut starts: Vec<_> =
        functions.iter().flat_map(|function| &function.ranges).map(|range| range.start).collect();
    starts.sort_unstable();
    symbolizer.sources_at(&starts).ok().map(drop)
}
