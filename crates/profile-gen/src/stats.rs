//! What became of the input, for reports and for telling whether it belongs to the binary.

use profile_core::count::bump;

/// How well addresses fit the binary's code. Those of another build mostly miss its instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fit {
    /// The addresses at which an instruction starts, each as often as it was seen.
    pub aligned: u64,
    /// The other addresses within the code.
    pub misaligned: u64,
}

impl Fit {
    /// With this share of misses, the input is from another build. Of that build's addresses about
    /// three in four miss; of the right one's, only those in code that is patched as it runs.
    pub const WRONG_BUILD: f64 = 0.2;

    pub(crate) fn add(&mut self, aligned: u64, misaligned: u64, times: u64) {
        bump(&mut self.aligned, aligned.saturating_mul(times));
        bump(&mut self.misaligned, misaligned.saturating_mul(times));
    }
}

/// What became of the samples that touch the binary's mappings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SampleStats {
    /// The samples that were counted.
    pub used: u64,
    /// The samples of which no branch touches an instruction, as when all are in the PLT.
    pub outside_code: u64,
    /// The samples whose call stack was taken while a frame was being set up or torn down.
    pub in_prolog_or_epilog: u64,
    /// The used samples whose call stacks were unwound.
    pub unwound: u64,
    /// Those whose stack ends early, at a return address that follows no call.
    pub cut_stacks: u64,
    /// Those with a gap in their branches, so that the older ones got no context.
    pub lost_track: u64,
    /// Those whose newest branch leads into the binary, though their stack starts outside.
    pub leaves_elsewhere: u64,
    /// Those whose newest branch leads into the binary, where their stack starts too.
    pub leaves_inside: u64,
    /// The calls whose frames were not on the stack.
    pub missing_frames: u64,
    /// The ranges that were counted.
    pub ranges: u64,
    /// The ranges that run backwards, or through a call, return or jump.
    pub impossible_ranges: u64,
    /// The branches with both ends at instructions.
    pub inner_branches: u64,
    /// Those whose source is an instruction that cannot branch.
    pub from_no_branch: u64,
    /// How well the ends of the branches fit.
    pub fit: Fit,
}

impl SampleStats {
    pub(crate) fn plus(mut self, other: &SampleStats) -> SampleStats {
        bump(&mut self.used, other.used);
        bump(&mut self.outside_code, other.outside_code);
        bump(&mut self.in_prolog_or_epilog, other.in_prolog_or_epilog);
        bump(&mut self.unwound, other.unwound);
        bump(&mut self.cut_stacks, other.cut_stacks);
        bump(&mut self.lost_track, other.lost_track);
        bump(&mut self.leaves_elsewhere, other.leaves_elsewhere);
        bump(&mut self.leaves_inside, other.leaves_inside);
        bump(&mut self.missing_frames, other.missing_frames);
        bump(&mut self.ranges, other.ranges);
        bump(&mut self.impossible_ranges, other.impossible_ranges);
        bump(&mut self.inner_branches, other.inner_branches);
        bump(&mut self.from_no_branch, other.from_no_branch);
        self.fit.add(other.fit.aligned, other.fit.misaligned, 1);
        self
    }
}
