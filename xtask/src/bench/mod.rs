//! Times each tool beside LLVM's on every program of a corpus, and checks the results.

mod chart;
mod jobs;
mod report;

use std::fs::{self, File};
use std::num::NonZeroUsize;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use self::jobs::Job;
use crate::corpus;
use crate::shell::{Shell, Toolchains, project_root, stdout_of};
use crate::tools::target_directory;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    location: corpus::Location,

    /// Run only the jobs whose names start so
    #[arg(long, value_name = "PREFIX", default_value = "", hide_default_value = true)]
    only: String,

    /// Take the median of N runs
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZeroUsize,

    /// Put the table and the chart into docs/performance.md
    #[arg(long, conflicts_with = "only")]
    update_docs: bool,
}

/// One job on one program.
struct Row {
    job: &'static str,
    program: String,
    input_bytes: u64,
    ours: Cost,
    theirs: Cost,
}

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    peak_bytes: f64,
}

impl Row {
    fn speedup(&self) -> f64 {
        self.theirs.seconds / self.ours.seconds
    }

    fn memory_saving(&self) -> f64 {
        self.theirs.peak_bytes / self.ours.peak_bytes
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let corpus = arguments.location.path()?;
    let programs = programs_in(&corpus).with_context(|| {
        format!("{}: no corpus; cargo xtask corpus builds one", corpus.display())
    })?;
    let toolchains = Toolchains::prepare()?;
    let (mut rows, mut left_out) = (Vec::new(), String::new());
    println!("{}", report::HEADER);
    for job in jobs::all().iter().filter(|job| job.name.starts_with(&arguments.only)) {
        let before = rows.len();
        for program in &programs {
            let shell = Shell::new(&toolchains)?;
            // The commands then need no quotes, wherever the corpus lies.
            symlink(corpus.join(program), shell.path("in"))?;
            let row = measure(&shell, job, program, arguments.runs);
            if let Some(row) = row.with_context(|| format!("{} on {program}", job.name))? {
                println!("{row}");
                rows.push(row);
            }
        }
        if rows.len() == before {
            left_out += &format!("Left out {}, since no program has {}\n", job.name, job.inputs);
        }
    }
    print!("\n{left_out}");
    ensure!(!rows.is_empty(), "no job ran");

    let machine = report::machine()?;
    let home =
        if arguments.update_docs { project_root().join("docs") } else { target_directory()? };
    let lopsided = arguments.location.lopsided;
    if arguments.update_docs {
        let command = if lopsided { "bench --lopsided" } else { "bench" };
        report::update(&home.join("performance.md"), command, &rows, &machine)?;
    }
    println!("{machine}");
    if !lopsided {
        let chart = home.join("performance.svg");
        fs::write(&chart, chart::draw(&rows)?)?;
        println!("The chart is {}", chart.display());
    }
    Ok(())
}

fn programs_in(corpus: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(corpus)? {
        let entry = entry?;
        names.extend(entry.path().is_dir().then(|| entry.file_name().display().to_string()));
    }
    names.sort();
    Ok(names)
}

/// `None` if the program lacks the job's inputs.
fn measure(shell: &Shell<'_>, job: &Job, program: &str, runs: NonZeroUsize) -> Result<Option<Row>> {
    let patterns = format!("set -- in/{}", job.inputs.replace(' ', " in/"));
    let words = |out: &str, command: &str| -> Result<Vec<String>> {
        let words = shell.run(&format!(r"{patterns}; OUT={out}; printf '%s\n' {command}"))?;
        Ok(words.lines().map(String::from).collect())
    };
    let sizes =
        words("", "$@")?.into_iter().map(|input| Ok(fs::metadata(shell.path(&input))?.len()));
    let Ok(input_bytes) = sizes.sum::<Result<u64>>() else { return Ok(None) };

    let (ours, theirs) = (words("ours", &job.ours)?, words("theirs", &job.theirs)?);
    // This run fills the page cache.
    time(shell, &ours, "ours")?;
    let (mut our_costs, mut their_costs) = (Vec::new(), Vec::new());
    for _ in 0..runs.get() {
        our_costs.push(time(shell, &ours, "ours")?);
        their_costs.push(time(shell, &theirs, "theirs")?);
    }
    let check = format!(r#". "$PROGRAMS/bench/checks.sh"; {patterns}; {}"#, job.check);
    shell.run(&check).context("the results differ")?;
    let (ours, theirs) = (median(&our_costs), median(&their_costs));
    Ok(Some(Row { job: job.name, program: program.into(), input_bytes, ours, theirs }))
}

/// Runs a command whose result is the file `out`.
fn time(shell: &Shell<'_>, words: &[String], out: &str) -> Result<Cost> {
    // Freeing the pages of the last result is no part of the job.
    File::create(shell.path(out))?;
    fs::remove_file(shell.path(out))?;
    let stdout = if words.iter().any(|word| word == out) { "log" } else { out };
    let mut command = shell.command("time");
    command.args(["--format=%M", "--output=peak"]).args(words);
    command.stdout(File::create(shell.path(stdout))?);

    let start = Instant::now();
    stdout_of(&mut command).with_context(|| words.join(" "))?;
    let seconds = start.elapsed().as_secs_f64();
    let kibibytes: f64 = fs::read_to_string(shell.path("peak"))?.trim().parse()?;
    Ok(Cost { seconds, peak_bytes: kibibytes * 1024.0 })
}

fn median(costs: &[Cost]) -> Cost {
    let median_of = |field: fn(&Cost) -> f64| {
        let mut values: Vec<_> = costs.iter().map(field).collect();
        values.sort_by(f64::total_cmp);
        values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
    };
    Cost { seconds: median_of(|cost| cost.seconds), peak_bytes: median_of(|cost| cost.peak_bytes) }
}
