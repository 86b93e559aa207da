//! Sample profiles from BOLT profiles. The program runs a loop 30 times 1000 times.

use super::sandbox;

/// The counts of the loop's body, of the call in it, and of the call of its function.
fn counts(fdata: &str) -> [u64; 3] {
    let text = sandbox().run(&format!("profgen --binary=app --text --fdata {fdata}")).succeeds();
    let count = |line: Option<&str>| line.unwrap().rsplit([':', ' ']).next()?.parse().ok();
    let work = text.lines().skip_while(|line| !line.starts_with("work:"));
    [
        work.clone().find(|line| line.starts_with(" 3: ")),
        work.clone().find(|line| line.starts_with(" 5: ") && line.contains(" rare:")),
        text.lines().find(|line| line.contains(" work:")),
    ]
    .map(|line| count(line).unwrap())
}

#[test]
fn instrumentation_gives_exact_counts() {
    assert_eq!(counts("app.fdata"), [30_000, 300, 30]);
    assert_eq!(counts("app.fdata app.fdata"), [60_000, 600, 60]);
}

/// They were sampled so that each branch is seen about once.
#[test]
fn samples_from_before_and_after_bolt_give_close_counts() {
    for fdata in ["sampled.fdata", "bolted.fdata"] {
        for (count, exact) in counts(fdata).into_iter().zip([30_000, 300, 30]) {
            assert!(count.abs_diff(exact) <= exact / 10, "{fdata}: {count} for {exact}");
        }
    }
}

#[test]
fn merge_fdata_pipes_into_it() {
    let sandbox = sandbox();
    let direct = sandbox.run("profgen --binary=app --fdata app.fdata app.fdata --text").succeeds();
    let piped = "merge-fdata app.fdata app.fdata | profgen --binary=app --fdata=- --text";
    assert_eq!(sandbox.run(piped).succeeds(), direct);
}

#[test]
fn profiles_that_do_not_fit_are_refused() {
    let sandbox = sandbox();
    for (text, words) in [
        ("no_lbr\n1 work 20 5\n", "a no_lbr profile has no branch records"),
        ("1 gone 4 1 gone 8 0 5\n", "functions that app lacks: gone"),
        ("1 work 1 1 work 3 0 5\n", "miss the instruction boundaries"),
        ("1 work 0 1 work\n", "bad:1:"),
    ] {
        sandbox.write("bad", text);
        sandbox.run("profgen --binary=app --fdata=bad -o out").fails(1, &[words]);
    }
}
