//! Runs the `console` blocks of the README and of every page in `docs/`.

use std::fs;

use harness::{Sandbox, project_root};

/// A command, and the lines that the page shows for it.
struct Example {
    command: String,
    shown: Vec<String>,
}

/// A command starts with `$ `, and goes on in lines that start with `> `.
fn examples(page: &str) -> Vec<Example> {
    let mut examples = Vec::<Example>::new();
    let blocks = page.split("```console\n").skip(1);
    for line in blocks.flat_map(|block| block.split_once("```").unwrap().0.lines()) {
        if let Some(command) = line.strip_prefix("$ ") {
            examples.push(Example { command: command.into(), shown: Vec::new() });
            continue;
        }
        let example = examples.last_mut().expect("a block starts with a command");
        match line.strip_prefix("> ") {
            Some(more) if example.shown.is_empty() => example.command += &format!("\n{more}"),
            _ => example.shown.push(line.into()),
        }
    }
    examples
}

/// A shown `...` stands for any lines.
fn fits(shown: &[String], printed: &[&str]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((line, rest)) if line == "..." => {
            (0..=printed.len()).any(|skipped| fits(rest, &printed[skipped..]))
        }
        Some((line, rest)) => {
            printed.first().is_some_and(|first| first.trim_end() == line.trim_end())
                && fits(rest, &printed[1..])
        }
    }
}

fn pages() -> Vec<String> {
    let docs = fs::read_dir(project_root().join("docs")).unwrap();
    let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let others = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(String::from);
    docs.filter(|page| page.ends_with(".md")).chain(others).collect()
}

fn read(page: &str) -> String {
    fs::read_to_string(project_root().join(page)).unwrap()
}

#[test]
fn examples_print_what_the_manual_shows() {
    let (mut count, mut wrong) = (0, Vec::new());
    for page in pages() {
        let sandbox = Sandbox::with(&[]);
        let copy = r#"cp -R "$ROOT"/docs/examples/. .
            cp -R "$ROOT"/tests/fixtures/probes fixtures
            ln -s "$ROOT"/docs docs"#;
        sandbox.run(copy).succeeds();
        for Example { command, shown } in examples(&read(&page)) {
            // The tools are built already.
            let script = match command.strip_prefix("cargo run --release -qp ") {
                Some(tool_and_arguments) => tool_and_arguments.replacen(" --", "", 1),
                None => command.clone(),
            };
            let run = sandbox.run(&format!("exec 2>&1\n{script}"));
            let fails_in_silence = run.status != Some(0) && shown.is_empty();
            if fails_in_silence || !fits(&shown, &run.stdout.lines().collect::<Vec<_>>()) {
                wrong.push(format!("{page}: $ {command}\nstatus {:?}\n{}", run.status, run.stdout));
            }
            count += 1;
        }
    }
    assert!(count > 0 && wrong.is_empty(), "{}", wrong.join("\n"));
}
