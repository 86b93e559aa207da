//! The steps from a profile and its binary to the annotated profile.

use std::collections::BTreeMap;

use bolt_profile::yaml::{Function, Header, Profile};
use elf_image::code::InstructionSet;
use elf_image::{FileType, FunctionId, Image, Symbols};
use probe_decode::{DescriptorSections, FunctionProbes, Node, Probes};
use profile_core::text::{Printable, first_few};
use rayon::prelude::*;

use crate::blocks::{self, Filler};
use crate::identity::{self, Match};
use crate::outline::Code;
use crate::table::Table;
use crate::tree::Tree;
use crate::{Error, Obstacle, Warning, extents};

/// A profile whose functions were found in its binary.
pub struct Matched<'a> {
    program: Program<'a>,
    profile: Profile,
    matches: Vec<Match>,
}

/// The same, with the probes of those functions.
pub struct Decoded<'a> {
    matched: Matched<'a>,
    probes: Probes,
}

/// A profile whose blocks have their probes. The trees that these point into are still to come.
pub struct Attached<'a> {
    program: Program<'a>,
    profile: Profile,
    probes: Probes,
    outcomes: Vec<Outcome>,
}

/// The result.
#[derive(Debug)]
pub struct Annotated {
    /// The profile, with probes.
    pub profile: Profile,
    /// What could not be done.
    pub warnings: Vec<Warning>,
}

struct Program<'a> {
    image: &'a Image<'a>,
    instruction_set: InstructionSet,
    symbols: Symbols<'a>,
    descriptors: DescriptorSections<'a>,
}

/// What became of one of the profile's functions. `None` if it has no probes.
type Outcome = Result<Option<(FunctionId, Tree)>, Obstacle>;

impl<'a> Matched<'a> {
    /// Reads the sections and symbols of `image`, and checks that `profile` describes it.
    pub fn new(image: &'a Image<'a>, profile: Profile) -> Result<Self, Error> {
        let descriptors = DescriptorSections::read(image)?;
        let instruction_set = InstructionSet::of(image.machine()).ok_or(Error::Machine)?;
        if !matches!(image.file_type(), FileType::Executable | FileType::Dynamic) {
            return Err(Error::NotLinked);
        }
        if !image.sections().iter().any(|section| section.is_code && section.has_contents()) {
            return Err(Error::NoCode);
        }
        identity::check_build(image, &profile)?;
        let symbols = image.symbols().map_err(probe_decode::Error::from)?;
        let matches = identity::match_functions(&symbols, &profile);
        let program = Program { image, instruction_set, symbols, descriptors };
        Ok(Matched { program, profile, matches })
    }

    /// Decodes the probes of the profiled functions, and of no others.
    pub fn decode(self) -> Result<Decoded<'a>, Error> {
        let Program { image, symbols, .. } = &self.program;
        let mut is_profiled = vec![false; symbols.functions().len()];
        self.matches.iter().flatten().flatten().for_each(|id| is_profiled[id.index()] = true);
        let probes = Probes::decode(image, symbols, |id| is_profiled[id.index()])?;
        Ok(Decoded { matched: self, probes })
    }
}

impl<'a> Decoded<'a> {
    /// Finds the blocks in the code and gives each its probes, on all cores.
    pub fn attach(self) -> Result<Attached<'a>, Error> {
        let Decoded { matched: Matched { program, mut profile, matches }, probes } = self;
        let attach = |filler: &mut Filler, (function, found): (&mut Function, Match)| {
            let probes = found?.and_then(|id| probes.function(id));
            program.attach(function, &profile.header, probes, filler)
        };
        let functions = profile.functions.par_iter_mut().zip(matches);
        let outcomes: Vec<_> = functions.map_init(Filler::default, attach).collect();

        // In another build, a function that fits may do so by chance.
        if profile.header.known_build_id().is_none() {
            for (function, outcome) in profile.functions.iter().zip(&outcomes) {
                if let &Err(obstacle @ (Obstacle::NoSymbol | Obstacle::Misfit)) = outcome {
                    return Err(Error::OtherCode { function: function.name.clone(), obstacle });
                }
            }
        }
        Ok(Attached { program, profile, probes, outcomes })
    }
}

impl Program<'_> {
    /// Leaves `function` as it is if there is an obstacle.
    fn attach(
        &self,
        function: &mut Function,
        header: &Header,
        probes: Option<FunctionProbes<'_>>,
        filler: &mut Filler,
    ) -> Outcome {
        let tree_of =
            |probes: FunctionProbes<'_>| Tree::of(probes, self.symbols.function(probes.id).size);
        let Some((probes, tree)) = probes.and_then(|probes| Some((probes, tree_of(probes)?)))
        else {
            blocks::strip(function);
            return Ok(None);
        };
        let addresses = self.symbols.function(probes.id).addresses();
        let bytes = self.image.bytes_at(addresses).ok_or(Obstacle::Misfit)?;
        let code = Code { instruction_set: self.instruction_set, bytes };
        let extents = extents::of_blocks(function, header.block_order, code)?;
        function.llvm19 = Default::default();
        // llvm-bolt gives the blocks of a profile without branches no probes.
        if header.flags.lbr {
            filler.fill(function, &extents, probes, &tree);
        }
        Ok(Some((probes.id, tree)))
    }
}

impl Attached<'_> {
    /// Builds the descriptor table and the inline trees.
    pub fn finish(self) -> Result<Annotated, Error> {
        let Attached { program, mut profile, probes, outcomes } = self;
        let trees: Vec<_> = (outcomes.iter())
            .map(|outcome| {
                let (id, tree) = outcome.as_ref().ok()?.as_ref()?;
                Some((probes.function(*id)?, tree))
            })
            .collect();
        let nodes = trees.iter().flatten().flat_map(|&(probes, tree)| tree.nodes(probes));
        let mut table = Table::new(nodes.map(Node::guid), &program.descriptors.used_by(&probes)?);
        profile.functions.par_iter_mut().zip(trees).for_each(|(function, tree)| {
            if let Some((probes, tree)) = tree {
                function.inline_tree = tree.to_inline_tree(probes, |guid| table.place_of(guid));
            }
        });

        let mut skipped = BTreeMap::<Obstacle, Vec<_>>::new();
        for (function, outcome) in profile.functions.iter_mut().zip(&outcomes) {
            let &Err(obstacle) = outcome else { continue };
            match &profile.descriptors {
                Some(old) => table.adopt(&mut function.inline_tree, old),
                // Without the table that it pointed into, a tree means nothing.
                None => blocks::strip(function),
            }
            skipped.entry(obstacle).or_default().push(Printable(&function.name));
        }
        let skipped = skipped.into_iter();
        let mut warnings: Vec<_> = skipped
            .map(|(obstacle, names)| Warning::Skipped { functions: first_few(names), obstacle })
            .collect();
        if let dropped @ 1.. = probes.records().dropped {
            warnings.push(Warning::DroppedRecords(dropped));
        }
        profile.descriptors = Some(table.descriptors);
        Ok(Annotated { profile, warnings })
    }
}
