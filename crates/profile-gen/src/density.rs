//! Whether a profile has enough samples.

use sample_profile::{Function, Profile, Summary};

/// The samples per line of the sparsest function among the densest, which together hold `cutoff`
/// millionths of all samples. 0 if there are none.
pub fn density(profile: &Profile, cutoff: u32) -> f64 {
    let measure = |function: &Function| {
        let samples: f64 = function.lines().iter().map(|line| line.count as f64).sum();
        (samples / function.lines().len() as f64, samples)
    };
    let with_lines = profile.functions().iter().filter(|function| !function.lines().is_empty());
    let mut functions: Vec<_> = with_lines.map(measure).collect();
    functions.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let total: f64 = functions.iter().map(|&(_, samples)| samples).sum();
    let mut wanted = total * f64::from(cutoff) / f64::from(Summary::SCALE);
    let needed = functions.iter().take_while(|&&(_, samples)| {
        let was_short = wanted > 0.0;
        wanted -= samples;
        was_short
    });
    needed.last().map_or(0.0, |&(density, _)| density)
}
