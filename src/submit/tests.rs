use std::io;

use proptest::prelude::*;

use super::*;
use crate::event::JobId;

const CLUSTER: i32 = 57;

struct Given;

impl Files for Given {
    fn read(&self, path: &str) -> io::Result<String> {
        Ok(match path {
            "list.txt" => "a 1\r\n\nb,2 3\n",
            "common.inc" => "executable = fit\nsize = 3\n",
            "loop.inc" => "include : loop.inc\ninclude : loop.inc\n",
            _ => return Err(io::ErrorKind::NotFound.into()),
        }
        .into())
    }

    fn matching(&self, _: &str) -> io::Result<Vec<String>> {
        Ok(["d/b.csv", "d/c/", "d/a.csv"].map(String::from).into())
    }
}

fn parse(text: &str) -> SubmitFile {
    SubmitFile::parse("job.sub", text, &Given, &[], &[])
}

/// Each job's arguments, with `?` for those that are not known.
fn arguments(text: &str) -> String {
    let file = parse(text);
    let jobs = (0..8).map_while(|process| file.job(CLUSTER, process));
    jobs.map(|job| job.arguments().map_or("?".into(), |arguments| arguments.text)).collect::<Vec<_>>().join("|")
}

#[test]
fn each_form_of_queue() {
    for (queue, expected) in [
        ("queue", "0"),
        ("n = 1\nQueue $(n) + 2", "0|1|2"),
        ("queue x in (a, b c)", "0 a|1 b|2 c"),
        ("queue 2 x in a,b", "0 a|1 a|2 b|3 b"),
        ("queue x in (\n a b\n # no\n c\n)", "0 a|1 b|2 c"),
        ("queue x,y from list.txt", "0 a 1|?|2 b 2 3"),
        ("queue y, x from (\n 1 a b\n 2,c\n)", "0 a b 1|1 c 2"),
        ("queue x in [1::2] (a b c d)", "0 b|1 d"),
        ("queue x in [-1:] (a b c d)", "0 d"),
        ("queue x matching files d/*", "0 d/a.csv|1 d/b.csv"),
        ("queue x matching dirs d/*", "0 d/c/"),
        ("x = a\nqueue\nx = b\nqueue 2", "0 a|1 b|2 b"),
        ("queue 0\nqueue x in (a)", "0 a"),
    ] {
        assert_eq!(arguments(&format!("arguments = $(Process) $(x:) $(y:)\n{queue}\n")), expected, "{queue}");
    }
}

#[test]
fn macros_and_their_functions() {
    for (value, expected) in [
        ("$(CLUSTER).$(procid) $(JobId) $Fn(SUBMIT_FILE)", "57.0 57.0 job"),
        ("$Fn(f) $Fx(f) $Fxb(f) $Fd(f) $Fdb(f) $Fp(f) $Fdnx(f)", "c.tar .gz gz b/ b a/b/ b/c.tar.gz"),
        ("$BASENAME(f) $SUBSTR(f,4) $SUBSTR(f,-6,3)", "c.tar.gz c.tar.gz tar"),
        ("$INT(n) $INT(n,%03d) $REAL(n,%.2f) $CHOICE(Process,p,q)", "7 007 7.00 p"),
        ("$(absent:b) $(absent:$(f)) $(v$(Process)) $(DOLLAR)(f)", "b a/b/c.tar.gz zero $(f)"),
        ("$HOME $(a:b-c) $(", "$HOME $(a:b-c) $("),
        ("$(absent)", "?"),
        ("$ENV(HOME)", "?"),
        ("$RANDOM_INTEGER(1,9)", "?"),
        ("$$(Name)", "?"),
        ("$(a)\na = $(b)$(b)\nb = $(a)$(a)", "?"),
    ] {
        let text = format!("f = a/b/c.tar.gz\nn = ($(Process) + 2) * 4 - 1\nv0 = zero\narguments = {value}\nqueue");
        assert_eq!(arguments(&text), expected, "{value}");
    }
}

#[test]
fn statements() {
    for (text, expected) in [
        ("arguments = a \\\n# no \\\n  b\narguments = $(arguments) c", "a b c"),
        ("arguments @=end\n a\n b\n@end", "a b"),
        ("include : common.inc\ninclude ifexist : absent\narguments = $(size)", "3"),
        ("if defined x\narguments = a\nelif 1\n if ! true\n  bad line\n endif\narguments = b\nelse\nqueue\nendif", "b"),
        ("arguments = a\nif version > 9.0\narguments = b\nendif", "?"),
        ("arguments = a\ninclude command : echo arguments = b", "?"),
        ("include : absent\nshell =\narguments = a", "a"),
        ("include : loop.inc", ""),
        ("arguments = a\na stray line", "a"),
    ] {
        assert_eq!(arguments(&format!("{text}\nqueue\n")), expected, "{text}");
    }
}

#[test]
fn a_callers_macros_come_before_or_after_the_files() {
    let macros = |value: &str| [("x".into(), value.into()), (value.into(), "1".into())];
    let text = "x = own\narguments = $(x) $(given) $(appended)\nqueue";
    let file = SubmitFile::parse("node.sub", text, &Given, &macros("given"), &macros("appended"));
    assert_eq!(file.job(CLUSTER, 0).unwrap().arguments().unwrap().text, "appended 1 1");
}

#[test]
fn what_does_not_depend_on_unknown_items_is_known() {
    let file = parse("initialdir = run$(Process)\nerror = err\nlog = $ENV(HOME)/$(x).log\nqueue x from ls |");
    let job = file.job(CLUSTER, 4).unwrap();
    assert_eq!((job.stderr().unwrap().known().as_deref(), job.item()), (Some("run4/err"), None));
    assert_eq!(job.log().unwrap().into_path().to_str(), Some("/\0/\0.log"));
    let job = parse("arguments = $(x)\nqueue x from ls |");
    assert_eq!(obstacle(&job, 0).unwrap(), "job.sub:2: its items come from a command, which htlog never runs");
}

#[test]
fn arguments_are_split_as_the_program_gets_them() {
    let words = |value| parse(&format!("arguments = {value}\nqueue")).job(1, 0).unwrap().arguments().unwrap().words();
    assert_eq!(words(r#""a 'b c' 'it''s' ""q"" ''""#), ["a", "b c", "it's", "\"q\"", ""]);
    assert_eq!(words(r#"a 'b c' \"q\""#), ["a", "'b", "c'", "\"q\""]);
}

fn recipe<'f>(file: &'f SubmitFile, process: i32, folder: Option<&str>) -> Recipe<'f> {
    let proc = file.job(CLUSTER, process as u64).unwrap();
    let of = proc.rerun_of().unwrap_or(RerunOf { id: JobId::new(CLUSTER, process), stamp: 1234 });
    Recipe::new(proc, of, folder.map(std::path::Path::new))
}

fn obstacle(file: &SubmitFile, process: i32) -> Option<String> {
    recipe(file, process, None).check().err().map(|obstacle| obstacle.to_string())
}

/// One file for these jobs.
fn rerun(file: &SubmitFile, processes: &[i32], folder: Option<&str>) -> SubmitFile {
    let recipes: Vec<Recipe<'_>> = processes.iter().map(|&process| recipe(file, process, folder)).collect();
    assert_eq!(group_by_file(&recipes).len(), 1);
    parse(&text::decode(&write_file(&recipes.iter().collect::<Vec<_>>(), "")))
}

#[test]
fn a_rerun_gives_each_job_its_old_values() {
    let first = parse(
        "include : common.inc\nerror = $(Cluster).$INT(Process,%02d).err\nsubmit_event_user_notes = mine\n\
         arguments = $(x:) $(y:) $(Step) $(Row) $(JobId) $Fn(SUBMIT_FILE)\nqueue 2 x,y from list.txt",
    );
    let second = rerun(&first, &[1, 4, 5], None);
    let third = rerun(&second, &[1, 2], None);
    for (file, process, old) in [(&second, 0, 1), (&second, 1, 4), (&second, 2, 5), (&third, 0, 4), (&third, 1, 5)] {
        let (new, was) = (file.job(99, process).unwrap(), first.job(CLUSTER, old as u64).unwrap());
        assert_eq!((new.arguments(), new.stderr()), (was.arguments(), was.stderr()));
        assert_eq!(new.rerun_of(), Some(RerunOf { id: JobId::new(CLUSTER, old), stamp: 1234 }));
    }
    assert_eq!(rerun(&first, &[5], None).job(99, 0).unwrap().item().unwrap(), "b 2 3");
    assert_eq!([second.cluster_sizes(0)[0].clone(), third.cluster_sizes(0)[0].clone()], [3..=3, 2..=2]);
}

#[test]
fn a_rerun_from_another_folder_names_the_first() {
    let file = rerun(&parse("executable = fit\nerror = e\nqueue"), &[0], Some("/a/$(b)"));
    let job = file.job(1, 0).unwrap();
    assert_eq!(job.executable().unwrap().known().unwrap(), "/a/$(b)/fit");
    assert_eq!(job.stderr().unwrap().known().unwrap(), "/a/$(b)/e");
}

#[test]
fn a_job_that_would_differ_has_an_obstacle() {
    for (text, expected) in [
        ("arguments = $(mass)", "$(mass) is not known"),
        ("arguments = $RANDOM_INTEGER(1,9)", "uses $RANDOM_INTEGER"),
        ("arguments = $ENV(SAMPLE)", "uses $ENV"),
        ("arguments = $$([ProcId + 1])", "depends on the job's id"),
        ("container_image = $(Process).sif", "took `container_image` from the first job"),
        ("arguments = $ENV(HOME) $$(Name) $(Process)", ""),
    ] {
        let found = obstacle(&parse(&format!("{text}\nqueue 2")), 1).unwrap_or_default();
        assert!(found.contains(expected) && found.is_empty() == expected.is_empty(), "{text}: {found}");
    }
}

#[test]
fn jobs_that_would_inherit_a_command_get_another_file() {
    let file = parse("arguments = a\nqueue\nrequest_gpus = 1\nqueue\narguments = b\nqueue");
    assert_eq!(group_by_file(&[0, 1, 2].map(|process| recipe(&file, process, None))), [vec![0], vec![1, 2]]);
}

#[test]
fn only_this_version_of_the_mark_is_read() {
    assert_eq!(RerunOf::parse("x htlog-rerun/1 9.37 12"), Some(RerunOf { id: JobId::new(9, 37), stamp: 12 }));
    assert_eq!(RerunOf::parse("htlog-rerun/2 9.37 12"), None);
}

#[test]
fn a_mark_names_one_job_in_any_time_zone() {
    let (id, time) = (JobId::new(9, 37), 1_700_000_000);
    let mark = RerunOf::new(id, time);
    assert!(mark.is(id, time) && mark.is(id, time - 1) && mark.is(id, time + 19_800));
    assert!(!mark.is(id, time + 60) && !mark.is(id, time + 7 * 86_400) && !mark.is(JobId::new(9, 3), time));
}

#[test]
fn names_are_matched_as_the_pattern_spells_them() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("d/e")).unwrap();
    for name in ["d/a.csv", "d/.hidden", "d/e/b.csv"] {
        std::fs::write(folder.path().join(name), name).unwrap();
    }
    assert_eq!(Folder::new(folder.path()).matching("./d/**").unwrap(), ["./d/a.csv", "./d/e/"]);
    assert_eq!(Folder::new(folder.path()).read("/gone/work/d/a.csv").unwrap(), "d/a.csv");
    assert_eq!(Folder::new(folder.path()).read("/dev/zero").unwrap_err().to_string(), "it is not a plain file");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(15), ..Default::default() })]

    #[test]
    fn any_row_is_the_same_in_a_rerun(row in "[a-c ,\t\"'$()#=\x1f]{0,12}") {
        let first = parse(&format!("arguments = [$(x)] [$(y)]\nqueue x,y from (\n.{row}\n)"));
        let second = rerun(&first, &[0], None);
        prop_assert_eq!(second.job(1, 0).unwrap().arguments(), first.job(1, 0).unwrap().arguments());
    }
}
