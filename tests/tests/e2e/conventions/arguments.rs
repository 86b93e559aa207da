use super::{sandbox, times, tools};

#[test]
fn every_tool_describes_itself() {
    let sandbox = sandbox();
    for tool in tools() {
        let ask = |option: &str| sandbox.run(&format!("{tool} {option}")).succeeds();
        let help = ask("--help");
        for word in ["Examples:", "-j", "--time", "--time-trace", "--generate"] {
            assert!(help.contains(word), "{tool} --help lacks {word}");
        }
        assert_eq!(ask("-version"), format!("{tool} {}\n", env!("CARGO_PKG_VERSION")));
        assert!(ask("--generate man").contains(&format!(".TH {tool} 1")));
        for shell in ["bash", "zsh", "fish"] {
            assert!(ask(&format!("--generate {shell}")).contains("time-trace"), "{tool} {shell}");
        }
    }
}

#[test]
fn every_tool_refuses_an_unknown_option_by_name() {
    for tool in tools() {
        sandbox().run(&format!("{tool} -frobnicate")).fails(2, &[&tool, "frobnicate"]);
    }
}

#[test]
fn a_response_file_holds_arguments() {
    let run = sandbox().run("printf 'a\r\n-o \"b c\" a' > args; merge-fdata @args; cat 'b c'");
    assert_eq!(run.succeeds(), times(2));
}

#[test]
fn any_number_of_threads_may_be_asked_for() {
    assert_eq!(sandbox().run("merge-fdata -j 65535 a").succeeds(), times(1));
}

#[test]
fn phases_are_reported_and_traced() {
    let sandbox = sandbox();
    let run = sandbox.run("merge-fdata --time --time-trace=trace.json a");
    assert_eq!((run.status, run.stdout), (Some(0), times(1)));
    for words in ["Total Execution Time", "---Wall Time---", "read and add up", "Peak memory"] {
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }
    let trace: serde_json::Value = serde_json::from_str(&sandbox.read("trace.json")).unwrap();
    let spans = trace["traceEvents"].as_array().unwrap();
    for name in ["read and add up", "parse", "write"] {
        assert!(spans.iter().any(|span| span["name"] == name && span["ph"] == "X"), "{name}");
    }
}
