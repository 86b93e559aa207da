//! A line for each probe, formatted on all cores.

use std::io;

use elf_image::Symbols;
use probe_decode::{FunctionProbes, NodeId, Probe, ProbeKind, Probes};
use profile_core::{Guid, digits, write_in_order};
use tool_cli::Writer;

use crate::args::Format;
use crate::names::{Names, Spelling};
use crate::selection::Selection;

/// About how many bytes a thread formats at a time.
pub(crate) const PIECE_LEN: usize = 256 << 10;

pub(crate) struct Lines<'a> {
    pub(crate) symbols: &'a Symbols<'a>,
    pub(crate) names: &'a Names<'a>,
    pub(crate) spelling: Spelling,
}

/// Consecutive probes of one function.
struct Stretch<'a> {
    function: FunctionProbes<'a>,
    probes: &'a [Probe],
    /// Where the function's nodes start among [`Probes::nodes`].
    first_node: usize,
    /// The address of the line before them.
    previous: Option<u64>,
    /// About how many bytes they take.
    len: usize,
}

#[derive(Clone, Copy)]
struct Source<'a> {
    guid: Guid,
    /// `None` without a descriptor.
    name: Option<&'a [u8]>,
}

/// What is carried from one function to the next while they are cut into stretches.
#[derive(Default)]
struct Cutter {
    first_node: usize,
    previous: Option<u64>,
    /// About how long a line is, for each node of the function.
    line_lens: Vec<usize>,
}

/// What a line says about a probe.
struct Row<'a> {
    address: u64,
    probe: &'a Probe,
    symbol: &'a [u8],
    source: Source<'a>,
    /// The calls that it was inlined through, outermost first.
    path: &'a [(Source<'a>, u32)],
}

impl Lines<'_> {
    pub(crate) fn write(
        &self,
        probes: &Probes,
        selection: &Selection,
        out: &mut Writer<'_>,
    ) -> io::Result<()> {
        let mut cutter = Cutter::default();
        let stretches = probes
            .functions()
            .flat_map(|function| self.stretches(function, selection, &mut cutter));
        let pieces = profile_core::batches(stretches, PIECE_LEN, |stretch| stretch.len);
        write_in_order(out, pieces, |piece, buffer| {
            piece.into_iter().for_each(|stretch| self.format(stretch, &mut Line(buffer)));
        })
    }

    /// Cuts a function's probes by the length of their lines, which deep inlining makes long.
    fn stretches<'a>(
        &'a self,
        function: FunctionProbes<'a>,
        selection: &Selection,
        Cutter { first_node, previous, line_lens }: &mut Cutter,
    ) -> Vec<Stretch<'a>> {
        line_lens.clear();
        let fixed_len = 64 + self.symbols.aliases(function.id)[0].name.len();
        for (index, node) in (*first_node..).zip(function.nodes()) {
            let outer_len = node.parent().map_or(fixed_len, |parent| line_lens[parent.index()]);
            line_lens.push(outer_len + self.names.of(index).map_or(18, <[u8]>::len) + 8);
        }
        let mut stretches = Vec::with_capacity(1);
        for mut rest in selection.probes_of(function) {
            while !rest.is_empty() {
                let (mut count, mut len) = (0, 0);
                while count < rest.len() && len < PIECE_LEN / 2 {
                    len += line_lens[rest[count].node().index()];
                    count += 1;
                }
                let probes;
                (probes, rest) = rest.split_at(count);
                let previous = previous.replace(function.address_of(&probes[count - 1]));
                stretches.push(Stretch {
                    function,
                    probes,
                    first_node: *first_node,
                    previous,
                    len,
                });
            }
        }
        *first_node += function.nodes().len();
        stretches
    }

    fn format(&self, stretch: Stretch<'_>, line: &mut Line<'_>) {
        let Stretch { function, probes, first_node, mut previous, .. } = stretch;
        let symbol = self.spelling.apply(self.symbols.aliases(function.id)[0].name);
        let source = |node: NodeId| Source {
            guid: function.node(node).guid(),
            name: self.names.of(first_node + node.index()),
        };
        let mut path = Vec::new();
        for probe in probes {
            path.clear();
            let calls = function.inline_path(probe.node());
            path.extend(calls.map(|(caller, call_site)| (source(caller), call_site)));
            path.reverse();
            let (address, source) = (function.address_of(probe), source(probe.node()));
            let row = Row { address, probe, symbol: &symbol, source, path: &path };
            match self.spelling.format {
                Format::Tsv => row.tsv(line),
                Format::Json => row.json(line),
                Format::Llvm => {
                    if previous.replace(address) != Some(address) {
                        line.text("Address:\t").decimal(address).text("\n");
                    }
                    row.llvm(line);
                }
            }
            line.text("\n");
        }
    }
}

impl Row<'_> {
    fn tsv(&self, line: &mut Line<'_>) {
        line.hex(self.address).text("\t").text(kind_name(self.probe.kind())).text("\t");
        line.decimal(self.probe.index()).text("\t").decimal(self.probe.discriminator()).text("\t");
        line.text(self.symbol).text("\t").source(self.source).text("\t");
        self.inline_path(line);
    }

    fn json(&self, line: &mut Line<'_>) {
        let function = |source: Source<'_>, line: &mut Line<'_>| {
            line.text(r#","guid":""#)
                .hex64(source.guid.0)
                .text(r#"","function":"#)
                .text(source.name.unwrap_or(b"null"));
        };
        line.text(r#"{"address":""#).hex(self.address);
        line.text(r#"","kind":""#).text(kind_name(self.probe.kind()));
        line.text(r#"","index":"#).decimal(self.probe.index());
        line.text(r#","discriminator":"#).decimal(self.probe.discriminator());
        line.text(r#","symbol":"#).text(self.symbol);
        function(self.source, line);
        line.text(r#","inlined_at":["#);
        for (nth, &(caller, call_site)) in self.path.iter().enumerate() {
            line.text(if nth == 0 { r#"{"index":"# } else { r#",{"index":"# }).decimal(call_site);
            function(caller, line);
            line.text("}");
        }
        line.text("]}");
    }

    fn llvm(&self, line: &mut Line<'_>) {
        line.text(" [Probe]:\tFUNC: ").source(self.source);
        line.text(" Index: ").decimal(self.probe.index());
        if self.probe.discriminator() != 0 {
            line.text("  Discriminator: ").decimal(self.probe.discriminator());
        }
        line.text(match self.probe.kind() {
            ProbeKind::Block => "  Type: Block  ",
            ProbeKind::IndirectCall => "  Type: IndirectCall  ",
            ProbeKind::DirectCall => "  Type: DirectCall  ",
        });
        if !self.path.is_empty() {
            self.inline_path(line.text("Inlined: @ "));
        }
    }

    /// `main:5 @ foo:2`.
    fn inline_path(&self, line: &mut Line<'_>) {
        for (nth, &(caller, call_site)) in self.path.iter().enumerate() {
            if nth > 0 {
                line.text(" @ ");
            }
            line.source(caller).text(":").decimal(call_site);
        }
    }
}

fn kind_name(kind: ProbeKind) -> &'static str {
    match kind {
        ProbeKind::Block => "block",
        ProbeKind::IndirectCall => "indirect-call",
        ProbeKind::DirectCall => "direct-call",
    }
}

/// Appends to a buffer without the cost of `write!`.
pub(crate) struct Line<'a>(pub(crate) &'a mut Vec<u8>);

impl Line<'_> {
    #[inline]
    pub(crate) fn text(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend_from_slice(text.as_ref());
        self
    }

    #[inline]
    pub(crate) fn decimal(&mut self, value: impl Into<u64>) -> &mut Self {
        digits::push_decimal(self.0, value.into());
        self
    }

    /// A function without a descriptor is shown by its GUID.
    #[inline]
    fn source(&mut self, source: Source<'_>) -> &mut Self {
        match source.name {
            Some(name) => self.text(name),
            None => self.hex64(source.guid.0),
        }
    }

    #[inline]
    fn hex(&mut self, value: u64) -> &mut Self {
        digits::push_hex(self.text("0x").0, value);
        self
    }

    /// `0x` and 16 digits.
    #[inline]
    pub(crate) fn hex64(&mut self, value: u64) -> &mut Self {
        Guid(value).push_text(self.0);
        self
    }
}
