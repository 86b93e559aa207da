//! `probe-dump` prints the pseudo probes of an ELF file.

mod args;
mod descriptors;
mod lines;
mod names;
mod selection;

use std::io;
use std::mem::ManuallyDrop;
use std::process::ExitCode;

use anyhow::{Context, Result};
use elf_image::{Image, Symbols};
use probe_decode::{DescriptorSections, Descriptors, Hosts, ProbeSections, Probes};
use profile_core::text::counted;
use tool_cli::{Binary, Output, Writer, warn};

use crate::args::{Args, Format};
use crate::lines::Lines;
use crate::names::{Sources, Spelling};
use crate::selection::{Request, Selection};

fn main() -> ExitCode {
    tool_cli::run(|args: Args| {
        let output = args.output.open()?;
        let request = timing::phase("read selection", || Request::read(&args, &output))?;
        // The process is about to end, and unmapping a large file would keep the user waiting.
        let binary =
            ManuallyDrop::new(Binary::open(&args.binary, args.lookup.debug_binary.as_deref())?);
        dump(&binary.image()?, binary.name(), request, output, &args)?;
        Ok(ExitCode::SUCCESS)
    })
}

fn dump(
    image: &Image<'_>,
    name: &str,
    request: Option<Request>,
    output: Output,
    args: &Args,
) -> Result<()> {
    let in_binary = || name.to_owned();
    let spelling = Spelling { format: args.format, demangle: args.demangle };
    let sections = DescriptorSections::read(image).with_context(in_binary)?;
    if args.descriptors && request.is_none() {
        let all = descriptors::sorted(&sections, args.format, |_| true).with_context(in_binary)?;
        return timing::phase("write", || {
            output.write(|out| descriptors::write(&all, spelling, out))
        });
    }

    let decoded = timing::phase("decode", || decode(image, &sections, request));
    let Decoded { symbols, selection, probes, used } =
        &*ManuallyDrop::new(decoded.with_context(in_binary)?);
    selection.check(name)?;
    if args.summary {
        return output.write(|out| write_summary(probes, used, selection, out));
    }
    warn_of_dropped_records(probes, image, name);

    let sources = timing::phase("find names", || Sources::new(probes, used));
    let is_listed = |guid| selection.is_everything() || sources.mention(guid);
    let listed = (args.descriptors || args.format == Format::Llvm)
        .then(|| descriptors::sorted(&sections, args.format, is_listed))
        .transpose()
        .with_context(in_binary)?;
    let write = |out: &mut Writer<'_>| {
        if let Some(listed) = &listed {
            descriptors::write(listed, spelling, out)?;
        }
        if !args.descriptors {
            let names = ManuallyDrop::new(sources.spell(spelling));
            Lines { symbols, names: &names, spelling }.write(probes, selection, out)?;
        }
        Ok(())
    };
    timing::phase("write", || output.write(write))
}

struct Decoded<'a> {
    symbols: Symbols<'a>,
    selection: Selection,
    probes: Probes,
    used: Descriptors<'a>,
}

fn decode<'a>(
    image: &Image<'a>,
    sections: &'a DescriptorSections<'_>,
    request: Option<Request>,
) -> Result<Decoded<'a>, probe_decode::Error> {
    let needs_all = request.is_none();
    let select = || {
        let symbols = timing::task("read symbols", || image.symbols())?;
        let hosts = timing::task("hash symbols", || Hosts::new(image, &symbols));
        let selection = Selection::new(request, &symbols, &hosts);
        Ok::<_, probe_decode::Error>((symbols, hosts, selection))
    };
    let records = ProbeSections::read(image)?;
    let (selected, scan) = rayon::join(select, || records.scan());
    let ((symbols, hosts, selection), scan) = (selected?, scan?);
    // All probes need most descriptors, so those do not have to wait for them.
    let (probes, all) = rayon::join(
        || scan.decode(&symbols, &hosts, |function| selection.wants(function)),
        || needs_all.then(|| sections.all()),
    );
    let probes = probes?;
    let used = all.unwrap_or_else(|| sections.used_by(&probes))?;
    Ok(Decoded { symbols, selection, probes, used })
}

fn warn_of_dropped_records(probes: &Probes, image: &Image<'_>, name: &str) {
    if let dropped @ 1.. = probes.records().dropped {
        let cause = match image.has_symtab() {
            true => "without a certain symbol",
            false => "of functions whose symbols were stripped",
        };
        warn(format_args!("{name}: dropped {} {cause}", counted(dropped, "probe record")));
    }
}

fn write_summary(
    probes: &Probes,
    used: &Descriptors<'_>,
    selection: &Selection,
    out: &mut Writer<'_>,
) -> io::Result<()> {
    let selected = probes.functions().flat_map(|function| selection.probes_of(function));
    let records = probes.records();
    let counts = [
        ("probes", selected.map(<[_]>::len).sum::<usize>() as u64),
        ("functions", probes.functions().len() as u64),
        ("inline-nodes", probes.nodes().len() as u64),
        ("descriptors-loaded", used.iter().len() as u64),
        ("records-decoded", records.decoded),
        ("records-skipped", records.skipped),
        ("records-dropped", records.dropped),
    ];
    counts.iter().try_for_each(|(key, count)| writeln!(out, "{key}\t{count}"))
}
