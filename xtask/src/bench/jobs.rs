//! What is timed.

/// Two commands that do the same, and the check of their results.
///
/// All are shell words, in which `$@` is the inputs. A command writes its result to `$OUT` if it
/// names that, and otherwise to standard output.
pub(super) struct Job {
    pub(super) name: &'static str,
    /// Patterns below a program's directory. A program has the job if they all match.
    pub(super) inputs: &'static str,
    pub(super) ours: String,
    pub(super) theirs: String,
    /// From `programs/bench/checks.sh`.
    pub(super) check: &'static str,
}

pub(super) fn all() -> Vec<Job> {
    let job = |name, inputs, ours: &str, theirs: &str, check| Job {
        name,
        inputs,
        ours: ours.into(),
        theirs: theirs.into(),
        check,
    };
    let bolt =
        |name, inputs, check| job(name, inputs, "merge-fdata $@", "$LLVM/merge-fdata $@", check);
    let sample = |name, verb: &str, inputs, check| {
        let [ours, theirs] = ["sampleprof", "$LLVM/llvm-profdata"]
            .map(|tool| format!("{tool} {verb} --sample $@ -o $OUT"));
        Job { name, inputs, ours, theirs, check }
    };
    let profgen = |name, inputs, options: &str| {
        let [ours, theirs] = ["profgen", "$LLVM/llvm-profgen"]
            .map(|tool| format!("{tool} --binary=$1 --perfscript=$2 {options} -o $OUT"));
        Job { name, inputs, ours, theirs, check: "similar_profile" }
    };
    let (branches, stacks) =
        ("*-probe perfscript/01.lbr.perfscript", "*-probe perfscript/01.stack.perfscript");
    vec![
        bolt("merge-fdata: fdata", "fdata/*", "agree 100 fdata_records"),
        bolt("merge-fdata: YAML", "yaml/*", "counts_conserved $@"),
        bolt("merge-fdata: YAML with probes", "yaml-probes/*", "counts_conserved $@"),
        sample("sampleprof merge: lines", "merge", "line/*", "same_profile"),
        sample("sampleprof merge: probes", "merge", "probe/*", "same_profile"),
        sample("sampleprof merge: contexts", "merge", "cs/*", "same_profile"),
        sample("sampleprof merge: symbol lists", "merge", "lists/*.prof", "agree 100 symbol_list"),
        sample("sampleprof merge: to text", "merge --text", "line/01.prof", "same_bytes"),
        sample("sampleprof show", "show --all-functions", "line/01.prof", "same_bytes"),
        sample("sampleprof overlap", "overlap", "line/01.prof line/02.prof", "same_numbers"),
        job("profsym union", "lists/*.txt", "profsym union $@", "sort -u $@", "same_bytes"),
        job(
            "probe-dump",
            "*-probe",
            "probe-dump --format=llvm $@",
            "$LLVM/llvm-profgen --binary=$1 --show-disassembly-only --show-pseudo-probe -o /dev/null",
            "agree 97 printed_probes",
        ),
        job(
            "probe-annotate",
            "*-probe yaml/01.yaml",
            "probe-annotate $@ -o $OUT",
            "$LLVM/llvm-bolt $1 -data $2 -w $OUT -o /dev/null \
             --profile-write-pseudo-probes --stale-matching-with-pseudo-probes",
            "agree 95 block_probes",
        ),
        profgen("profgen: probes", branches, ""),
        profgen("profgen: lines", branches, "--use-dwarf-correlation"),
        profgen("profgen: contexts", stacks, "--csspgo-preinliner=0 --gen-cs-nested-profile=0"),
        profgen("profgen: pre-inlined", stacks, ""),
    ]
}
