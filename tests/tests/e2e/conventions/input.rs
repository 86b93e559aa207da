use std::io::Write;

use super::{ONCE, sandbox, times};

#[test]
fn pipes_are_read() {
    let script = "mkfifo fifo; cat a > fifo & cat a | merge-fdata fifo - a";
    assert_eq!(sandbox().run(script).succeeds(), times(3));
    sandbox().run("merge-fdata - - < a").fails(2, &["only once"]);
}

#[test]
fn directories_are_walked() {
    let script = "mkdir -p d/e; cp a d/.hidden; cp a d/e/b; ln -s ../a d/link; mkfifo d/fifo
        merge-fdata d";
    assert_eq!(sandbox().run(script).warns(&["d/fifo"]), times(3));
    sandbox().run("mkdir d; ln -s . d/loop; merge-fdata d").fails(1, &["d/loop", "leads back"]);
}

#[test]
fn what_a_killed_merge_left_in_a_directory_is_not_counted() {
    let script = "mkdir d; cp a d/a; cp a d/.pgokit-x1Y2z3.tmp; merge-fdata d";
    assert_eq!(sandbox().run(script).warns(&["unfinished output", "x1Y2z3"]), times(1));
}

#[test]
fn lists_hold_files_and_weights() {
    let script =
        r"cp a b,c; printf '\357\273\277# runs\r\na\r\n\r\n10,a \r\nb,c' | merge-fdata -f -";
    assert_eq!(sandbox().run(script).succeeds(), times(12));
    sandbox().run(r"printf 'a\n0,a\n' > l; merge-fdata -f l").fails(1, &["l:2", "weight"]);
    sandbox().run("merge-fdata --weighted-input=1.5,a").fails(2, &["weight"]);
}

#[test]
fn empty_inputs_are_skipped_but_one_must_be_left() {
    assert_eq!(sandbox().run(": > e; merge-fdata e a e").warns(&["2 empty inputs"]), times(1));
    sandbox().run(": > e; merge-fdata e").fails(1, &["no usable input", "empty"]);
    sandbox().run("mkdir d; merge-fdata d").fails(1, &["no file in d"]);
    sandbox().run("merge-fdata").fails(2, &["no input"]);
    sandbox().run("merge-fdata a missing").fails(1, &["missing", "No such file"]);
}

#[test]
fn files_of_other_kinds_are_named() {
    let merge = |bytes: &str| sandbox().run(&format!("printf '{bytes}' > b; merge-fdata a b"));
    merge(r"\201rforpl\377").fails(1, &["b:", "instrumentation", "llvm-profdata"]);
    merge(r"\377\3761\0 \0").fails(1, &["b:", "UTF-16"]);
    merge(r"BC\300\336").fails(1, &["b:", "bitcode"]);
    merge(r"%s---\n").fails(1, &["b:", "YAML", "but a is"]);
}

fn packed() -> [(&'static str, Vec<u8>); 4] {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(ONCE.as_bytes()).unwrap();
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
    bzip2.write_all(ONCE.as_bytes()).unwrap();
    [
        ("gzip", gzip.finish().unwrap()),
        ("bzip2", bzip2.finish().unwrap()),
        ("xz", liblzma::encode_all(ONCE.as_bytes(), 0).unwrap()),
        ("zstd", zstd::encode_all(ONCE.as_bytes(), 0).unwrap()),
    ]
}

#[test]
fn compressed_inputs_are_unpacked_whole_or_not_at_all() {
    let sandbox = sandbox();
    for (format, bytes) in packed() {
        sandbox.write("b", &bytes);
        assert_eq!(sandbox.run("cat b b | merge-fdata - b").succeeds(), times(3), "{format}");
        sandbox.run("gzip < b | merge-fdata -").fails(1, &["compressed twice"]);
        sandbox.write("b", &bytes[..bytes.len() - 3]);
        sandbox.run("merge-fdata --skip-damaged a b").fails(1, &["b:", format]);
    }
}

#[test]
fn many_inputs_need_few_descriptors() {
    let script = "yes a | head -n 12000 > list; ulimit -n 16; merge-fdata -j4 --input-files=list";
    assert_eq!(sandbox().run(script).succeeds(), times(12_000));
}

#[test]
fn a_file_name_cannot_drive_the_terminal() {
    sandbox().run(r#"merge-fdata "$(printf 'x\033[2J\ny')""#).fails(1, &[r"x\x1b[2J\x0ay"]);
}
