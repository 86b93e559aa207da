//! Runs the tools as users do: from a shell, in a directory of their own.

// A test that cannot set itself up should fail on the spot.
#![allow(clippy::unwrap_used)]

pub mod sample;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use tempfile::TempDir;

/// The root of the checkout.
pub fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Cargo builds a package's executables only for that package's own tests, so build them here.
static TOOL_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut build = Command::new(env!("CARGO"));
    // Naming a test gives the dependencies the features that they were just built with.
    build.args(["build", "--workspace", "--bins", "--test=e2e", "--message-format=json"]);
    build.current_dir(project_root());
    let output = build.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let messages =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let mut tools =
        messages.map(Result::unwrap).filter(|built| built["target"]["kind"][0] == "bin");
    Path::new(tools.next().unwrap()["executable"].as_str().unwrap()).parent().unwrap().to_owned()
});

/// A temporary directory in which shell commands find the tools on their `PATH`.
pub struct Sandbox(TempDir);

impl Sandbox {
    /// A directory that holds `files`, given as names and contents.
    pub fn with(files: &[(&str, &str)]) -> Sandbox {
        let sandbox = Sandbox(tempfile::tempdir().unwrap());
        for (name, contents) in files {
            sandbox.write(name, contents);
        }
        sandbox
    }

    /// The path of a file in the directory.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and the directories above it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// The contents of a text file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a `sh` script. `$ROOT` is the root of the checkout.
    pub fn run(&self, script: &str) -> Run {
        let path = format!("{}:{}", TOOL_DIRECTORY.display(), std::env::var("PATH").unwrap());
        let output = Command::new("sh")
            .args(["-ec", script])
            .current_dir(self.0.path())
            .env("PATH", path)
            .env("ROOT", project_root())
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        Run { script: script.to_owned(), status: output.status.code(), stdout, stderr }
    }
}

/// How a script ended.
#[derive(Debug)]
#[must_use = "check how the run ended"]
pub struct Run {
    /// The script, for messages.
    pub script: String,
    /// The exit status; `None` after a signal.
    pub status: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Run {
    /// Asserts success with nothing on stderr, and returns stdout.
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert!(self.status == Some(0) && self.stderr.is_empty(), "{self:#?}");
        self.stdout
    }

    /// Asserts success with one warning, which holds each of `words`, and returns stdout.
    #[track_caller]
    pub fn warns(self, words: &[&str]) -> String {
        assert!(
            self.status == Some(0) && self.stderr.contains(": warning: ") && self.says(words),
            "{self:#?}"
        );
        self.stdout
    }

    /// Asserts failure with `status`, no output and one line on stderr, which holds each of `words`.
    #[track_caller]
    pub fn fails(self, status: i32, words: &[&str]) {
        assert!(
            self.status == Some(status) && self.stdout.is_empty() && self.says(words),
            "{self:#?}"
        );
    }

    fn says(&self, words: &[&str]) -> bool {
        self.stderr.lines().count() == 1 && words.iter().all(|word| self.stderr.contains(word))
    }
}

/// Settings for property tests: `cases` inputs, the same ones on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0x5eed);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
