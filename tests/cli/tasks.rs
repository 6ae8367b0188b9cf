//! Tasks and tries: folders in which files were edited, and work was submitted again.

use htlog::{AskQueue, Inspection, ReadOptions};
use serde_json::json;

use super::*;

/// 2025-03-04 10:00:00 UTC, the time of the events that `event` makes.
const SUBMITTED: u64 = 1_741_082_400;

/// Three items, of which `b` is held and `c` was removed.
fn sweep() -> Desk {
    let desk = Desk::new();
    let file = "executable = run.sh\narguments = $(s)\nerror = $(s).err\nlog = job.log\nqueue s in a1, b2, c3\n";
    desk.write("job.sub", file);
    let mut log: String = (0..3).map(|proc| submitted(&format!("7.{proc}"))).collect();
    log += &(started("7.0", "e1") + &ended("7.0", 0));
    log += &held("7.1", "Job has gone over memory limit of 64 megabytes.", 34, 102);
    log += &event(9, "7.2", "Job was aborted.\n\tvia condor_rm (by user alice)");
    desk.write("job.log", log);
    desk.set_written("job.sub", SUBMITTED - 60);
    desk.set_written("job.log", SUBMITTED);
    desk
}

#[test]
fn an_item_works_where_an_id_does() {
    let desk = sweep();
    assert_eq!(desk.json(&["b2"])["job"]["id"], "7.1");
    for words in [&["status", "b2"][..], &["status", "--job", "b2"], &["status", "job.log", "--item", "b2"]] {
        assert_eq!(desk.json(words)["states"]["held"], desk.json(words)["jobs"], "{words:?}");
    }
    for name in ["7.1", "--item=b2"] {
        assert_eq!(desk.run(&["events", name, "--json"]).rows().len(), 2);
    }
    assert_eq!([desk.run(&["z9"]).status, desk.run(&["status", "--item", "z9"]).status], [2, 2]);
}

#[test]
fn the_table_and_a_hold_name_the_item() {
    let desk = sweep();
    assert!(desk.run(&["jobs"]).out.contains("7.1  b2"));
    assert!(desk.json(&["holds"])["findings"][0]["evidence"].to_string().contains("items: b2"));
}

#[test]
fn a_tag_leads_to_its_map_from_any_folder() {
    let desk = Desk::new();
    desk.copy("htmap", NOW);
    fs::create_dir(desk.path("elsewhere")).unwrap();
    let tag = fs::read_dir(desk.path("htmap/tags")).unwrap().map(|tag| tag.unwrap().file_name()).min().unwrap();
    let mut command = desk.command(&[tag.to_str().unwrap(), "--json"]);
    let status = Outcome::of(command.current_dir(desk.path("elsewhere")).env("HTMAP_DIR", desk.path("htmap"))).json();
    assert_eq!(status["groups"][0]["name"], tag.to_str().unwrap());
}

#[test]
fn no_rerun_depends_on_the_constructor() {
    let desk = sweep();
    let paths = [desk.path("job.log")];
    let options = ReadOptions::default().ask(AskQueue::Never);
    let reruns = [Inspection::read(&paths, AskQueue::Never), Inspection::read_with(&paths, &options)];
    let [plain, with_options] = reruns.map(|inspection| serde_json::to_value(inspection.rerun(None)).unwrap());
    assert_eq!(plain, with_options);
    assert_eq!(plain["left_out"], json!([]));
    assert_eq!(plain["jobs"], json!(["7.2"]));
}

#[test]
fn a_rerun_file_that_was_edited_is_not_replaced() {
    let desk = sweep();
    assert_eq!([0, 0].map(|_| desk.run(&["rerun", "-o", "rerun.sub"]).status), [0, 0]);
    append(&desk.path("rerun.sub"), "# mine\n");
    assert_eq!(desk.run(&["rerun", "-o", "rerun.sub"]).status, 2);
    assert!(fs::read_to_string(desk.path("rerun.sub")).unwrap().ends_with("# mine\n"));
}

#[test]
fn a_list_that_was_edited_for_later_jobs_tells_nothing_of_the_earlier() {
    let desk = Desk::new();
    desk.copy("tasks/edited-list", NOW + 1_000_000);
    let rerun = desk.run(&["rerun", "tasks/edited-list", "--json"]);
    assert_eq!((rerun.status, &rerun.json()["jobs"]), (1, &json!(["6.5"])));
}

#[test]
fn jobs_that_were_removed_in_the_second_of_their_submission_replace_no_other() {
    let desk = Desk::new();
    desk.write("job.sub", "executable = run.sh\narguments = c\noutput = c.out\nlog = job.log\nqueue\n");
    let ids = ["7.0", "8.0", "9.0"];
    let removed = |id| event(9, id, "Job was aborted.\n\tvia condor_rm (by user alice)");
    desk.write("job.log", ids.map(submitted).concat() + &ids.map(removed).concat());
    desk.set_written("job.sub", SUBMITTED);
    desk.set_written("job.log", SUBMITTED);
    assert_eq!(desk.json(&["status"])["states"]["removed"], 3);
    let rerun = desk.run(&["rerun", "--json"]);
    assert_eq!((rerun.status, &rerun.json()["left_out"][0]["jobs"][0]), (1, &json!("7.0")));
}

#[test]
fn only_the_last_submission_can_be_a_success_after_tries_by_hand() {
    let desk = Desk::new();
    desk.copy("tasks/again-fixed", NOW);
    assert_eq!(ids(&desk.json(&["status"])), ["earlier-runs"]);
    assert_eq!([desk.run(&["wait"]).status, desk.run(&["wait", "--last"]).status], [1, 0]);
}

#[test]
fn a_file_that_a_submit_file_names_is_a_log_whatever_it_holds() {
    let done = submitted("7.0") + &started("7.0", "e1") + &ended("7.0", 0);
    let after_other_text = "output of the program\n".repeat(9) + &submitted("7.1") + &ended("7.1", 1);
    for (second_log, exit) in [(String::new(), 4), (after_other_text, 1)] {
        let desk = Desk::new();
        desk.write("job.sub", "executable = run.sh\nlog = $(s).log\nqueue s in a, b\n");
        desk.write("a.log", &done);
        desk.write("build.log", "");
        assert_eq!(desk.run(&["wait", "--timeout", "0s"]).status, 0);
        desk.write("b.log", second_log);
        assert_eq!(desk.run(&["wait", "--timeout", "0s"]).status, exit);
        assert_eq!(desk.json(&["status"])["logs"], 2);
    }
}
