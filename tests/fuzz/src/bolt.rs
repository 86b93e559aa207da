//! A merge does not depend on the order of its inputs, and merging its result changes nothing.

use fdata_merge::yaml::OnConflict;

use crate::{assert_same, pair, written};

fn check_merge(data: &[u8], merge: impl Fn(&[&[u8]]) -> Option<Vec<u8>>) {
    let [a, b] = pair(data);
    let Some(merged) = merge(&[a, b]) else { return };
    assert_same(&merge(&[b, a]).unwrap(), &merged);
    assert_same(&merge(&[&merged]).unwrap(), &merged);
}

pub fn fdata(data: &[u8]) {
    let options = fdata_merge::fdata::Options { skip_damaged: true, no_lbr_first: true };
    check_merge(data, |inputs| {
        let merged = fdata_merge::fdata::merge(inputs, options).ok()?;
        Some(written(|out| merged.write(out)))
    });
}

pub fn bolt_yaml(data: &[u8]) {
    check_merge(data, |inputs| {
        let merged = fdata_merge::yaml::merge(inputs, OnConflict::Heaviest).ok()?;
        Some(written(|out| merged.profile.write(out)))
    });
}
