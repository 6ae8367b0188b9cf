//! Workflows whose truth is known, with their logs harmed. No command may claim a success that did not happen.

use std::io::Write;
use std::time::{Duration, Instant};

use htlog::{AskQueue, Inspection, Progress, Watcher};
use proptest::prelude::*;
use proptest::sample::Index;

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Succeeds,
    /// It is evicted, held and released on its way.
    SucceedsAtLast,
    Fails,
    IsRemoved,
    StaysHeld,
    StaysRunning,
    StaysIdle,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Cluster,
    /// It makes each job once the one before has ended.
    Factory,
    /// A chain of nodes. `SucceedsAtLast` takes a retry.
    Dag,
    /// The same as the only node of another DAG. Its FINAL node makes both DAGMan jobs exit 0.
    SubDag,
    /// `Fails` is an exception, with exit code 0.
    Map,
}

#[derive(Clone, Copy, Debug)]
enum Harm {
    None,
    /// The log ends at any byte after the records that one submit writes.
    Cut(Index),
    /// One record is lost.
    Drop(Index),
    /// One record is cut short, and the log goes on.
    Tear(Index, Index),
    /// The log is emptied while its jobs run.
    LoseStart(Index),
    Rotate(Index),
    /// NUL bytes stand where one record was.
    Zero(Index),
    /// DAGMan's log is that of an earlier run, which succeeded.
    OldDagman,
    /// DAGMan's log is lost, and nodes of the same names succeed on another schedd.
    OtherSchedd,
}

#[derive(Clone, Debug)]
struct Work {
    shape: Shape,
    fates: Vec<Fate>,
    harm: Harm,
}

impl Fate {
    fn is_success(self) -> bool {
        matches!(self, Self::Succeeds | Self::SucceedsAtLast)
    }

    fn is_final(self) -> bool {
        !matches!(self, Self::StaysHeld | Self::StaysRunning | Self::StaysIdle)
    }

    /// The records that follow the submit event.
    fn records(self, id: &str) -> Vec<String> {
        let (start, hold) = (started(id, "e1"), held(id, "Job has gone over memory limit of 64 megabytes.", 34, 102));
        let (evict, release) = (event(4, id, "Job was evicted.\n\t(0) CPU times"), event(13, id, "Job was released."));
        match self {
            Self::Succeeds => vec![start, ended(id, 0)],
            Self::SucceedsAtLast => vec![start.clone(), evict, start.clone(), hold, release, start, ended(id, 0)],
            Self::Fails => vec![start, ended(id, 1)],
            Self::IsRemoved => vec![start, event(9, id, "Job was aborted.\n\tvia condor_rm (by user alice)")],
            Self::StaysHeld => vec![start, hold],
            Self::StaysRunning => vec![start],
            Self::StaysIdle => Vec::new(),
        }
    }
}

impl Work {
    fn is_success(&self) -> bool {
        self.fates.iter().all(|fate| fate.is_success())
    }

    /// Writes all but the jobs' own log. Gives that log's name and records, and how many of them the submit wrote.
    fn simulate(&self, desk: &Desk, cluster: usize) -> (String, Vec<String>, usize) {
        let ids: Vec<String> = (0..self.fates.len()).map(|proc| format!("{cluster}.{proc}")).collect();
        let mut records: Vec<String> = ids.iter().map(|id| submitted(id)).collect();
        match self.shape {
            Shape::Cluster => {
                records.extend(self.fates.iter().zip(&ids).flat_map(|(fate, id)| fate.records(id)));
                (format!("w{cluster}/job.log"), records, ids.len())
            }
            Shape::Map => {
                desk.write(&format!("w{cluster}/num_components"), ids.len().to_string());
                desk.write(&format!("w{cluster}/cluster_ids"), cluster.to_string());
                for (number, (&fate, id)) in self.fates.iter().zip(&ids).enumerate() {
                    records.extend(if fate == Fate::Fails { Fate::Succeeds } else { fate }.records(id));
                    if fate.is_success() || fate == Fate::Fails {
                        desk.write(&format!("w{cluster}/outputs/{number}.out"), output(fate.is_success()));
                    }
                }
                (format!("w{cluster}/events"), records, 0)
            }
            Shape::Factory => (format!("w{cluster}/job.log"), self.factory(cluster, &ids), 1),
            Shape::Dag | Shape::SubDag => (format!("w{cluster}/a.dag.nodes.log"), self.dag(desk, cluster), 0),
        }
    }

    fn factory(&self, cluster: usize, ids: &[String]) -> Vec<String> {
        let whole = format!("{cluster}.-1");
        let mut records =
            vec![event(35, &whole, "Cluster submitted from host: <192.0.2.10:9618?alias=ap.example.org>")];
        for (fate, id) in self.fates.iter().zip(ids) {
            records.push(submitted(id));
            records.extend(fate.records(id));
            if !fate.is_final() {
                return records;
            }
        }
        let made = format!("Cluster removed\n\tMaterialized {0} jobs from {0} items.\tComplete", ids.len());
        records.push(event(36, &whole, &made));
        records
    }

    fn dag(&self, desk: &Desk, cluster: usize) -> Vec<String> {
        let (manager, mut records) = (format!("{cluster}.0"), Vec::new());
        let mut ids = (cluster + 1..).map(|cluster| format!("{cluster}.0"));
        let mut end = ended(&manager, 0);
        for (node, &fate) in self.fates.iter().enumerate() {
            let tries = if fate == Fate::SucceedsAtLast { vec![Fate::Fails, fate] } else { vec![fate] };
            for (fate, id) in tries.into_iter().zip(&mut ids) {
                records.push(node_submitted(&id, &format!("n{node}")));
                records.extend(fate.records(&id));
            }
            if !fate.is_success() {
                end = if fate.is_final() { ended(&manager, 1) } else { String::new() };
                break;
            }
        }
        let write = |name: &str, text: String| desk.write(&format!("w{cluster}/{name}"), text);
        if self.shape == Shape::SubDag {
            let nodes: String = (0..self.fates.len()).map(|node| format!("JOB n{node} n.sub\n")).collect();
            write("a.dag", nodes + "FINAL last n.sub\n");
            write("top.dag", "SUBDAG EXTERNAL a a.dag\n".into());
            let top = format!("{}.0", cluster - 1);
            let mut top_log = submitted(&top) + &started(&top, "ap");
            if !end.is_empty() {
                let id = ids.next().unwrap();
                records.extend([node_submitted(&id, "last"), started(&id, "e1"), ended(&id, 0)]);
                end = ended(&manager, 0);
                top_log += &ended(&top, 0);
            }
            write("top.dag.dagman.log", top_log);
            write("top.dag.nodes.log", node_submitted(&manager, "a") + &started(&manager, "ap") + &end);
        }
        match self.harm {
            Harm::OldDagman => end = ended(&manager, 0),
            Harm::OtherSchedd if self.shape == Shape::Dag => {
                for (node, id) in (0..self.fates.len()).zip(ids) {
                    records.push(node_submitted(&id, &format!("n{node}")).replace("alias=ap.", "alias=other."));
                    records.extend(Fate::Succeeds.records(&id));
                }
                return records;
            }
            _ => {}
        }
        write("a.dag.dagman.log", submitted(&manager) + &started(&manager, "ap") + &end);
        records
    }

    fn write(&self, desk: &Desk, cluster: usize, minute: usize) {
        let dated = |records: &[String]| records.concat().replace("10:00:00", &format!("10:{minute:02}:00"));
        let (log, mut records, at_submit) = self.simulate(desk, cluster);
        // What only ever had one record can vanish with no trace, so that is no fair loss.
        let is_only_trace = |record: &String| {
            let id = &record[3..record.find(')').unwrap()];
            record.starts_with("035") || records.iter().filter(|other| other.contains(id)).count() == 1
        };
        let losable: Vec<usize> = (0..records.len()).filter(|&at| !is_only_trace(&records[at])).collect();
        match self.harm {
            Harm::Cut(at) => {
                let (start, rest) = (records[..at_submit].concat(), records[at_submit..].concat());
                records = vec![start, rest[..at.index(rest.len() + 1)].into()];
            }
            Harm::Drop(at) if !losable.is_empty() => drop(records.remove(*at.get(&losable))),
            Harm::Tear(at, length) => {
                let record = at.get_mut(&mut records);
                // Its code is left, and none of its last line.
                record.truncate(5 + length.index(record.trim_end_matches("\n...\n").len() - 5));
            }
            Harm::LoseStart(at) if self.shape != Shape::Factory && records.len() > at_submit => {
                let first_kept = at_submit + at.index(records.len() - at_submit);
                records.drain(..first_kept);
            }
            Harm::Rotate(at) if self.shape != Shape::Map => {
                let old: Vec<String> = records.drain(..at.index(records.len())).collect();
                desk.write(&format!("{log}.old"), dated(&old));
            }
            Harm::Zero(at) => {
                let record = at.get_mut(&mut records);
                *record = "\0".repeat(record.len());
            }
            _ => {}
        }
        desk.write(&log, dated(&records));
    }
}

fn node_submitted(id: &str, node: &str) -> String {
    submitted(id).replace("\n...", &format!("\n    DAG Node: {node}\n..."))
}

/// HTMap's output file: a gzip of pickles, of which the first is the status.
fn output(has_returned: bool) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(if has_returned { b"\x80\x04\x8c\x02OK." } else { b"\x80\x04\x8c\x03ERR." }).unwrap();
    gzip.finish().unwrap()
}

fn works() -> impl Strategy<Value = Vec<Work>> {
    use Fate::*;
    let unlucky = prop::sample::select(vec![Fails, IsRemoved, StaysHeld, StaysRunning, StaysIdle]);
    let fate = prop_oneof![4 => Just(Succeeds), 2 => Just(SucceedsAtLast), 2 => unlucky];
    let harm = (any::<Index>(), any::<Index>(), any::<Index>()).prop_map(|(kind, at, length)| {
        use Harm::*;
        let of_the_log = [Cut(at), Drop(at), Tear(at, length), LoseStart(at), Rotate(at), Zero(at)];
        *kind.get(&[&[None, None, OldDagman, OtherSchedd][..], &of_the_log].concat())
    });
    let shape = prop::sample::select(vec![Shape::Cluster, Shape::Factory, Shape::Dag, Shape::SubDag, Shape::Map]);
    let work =
        (shape, prop::collection::vec(fate, 1..5), harm).prop_map(|(shape, fates, harm)| Work { shape, fates, harm });
    prop::collection::vec(work, 1..3)
}

/// Gives the folders, one for each workflow.
fn write_all(desk: &Desk, works: &[Work], minute: usize) -> Vec<PathBuf> {
    let clusters = (100..).step_by(100);
    for (work, cluster) in works.iter().zip(clusters.clone()) {
        work.write(desk, cluster, minute);
    }
    clusters.take(works.len()).map(|cluster| desk.path(&format!("w{cluster}"))).collect()
}

#[test]
fn success_is_claimed_only_if_it_happened_and_always_if_the_logs_show_it() {
    let successes = std::cell::Cell::new(0);
    let check = |works: Vec<Work>| {
        let desk = Desk::new();
        let inspection = Inspection::read(&write_all(&desk, &works, 0), AskQueue::Never);
        let progress = inspection.progress();
        let is_total_known = inspection.workflows().all(|workflow| workflow.is_total_known());
        prop_assert!(progress != Progress::Succeeded || is_total_known, "a success, though there may be more");
        let is_true = works.iter().all(Work::is_success);
        let is_whole = works.iter().all(|work| matches!(work.harm, Harm::None | Harm::Rotate(_)));
        prop_assert!(progress != Progress::Succeeded || is_true, "a false success");
        prop_assert!(progress == Progress::Succeeded || !is_true || !is_whole, "a success is {progress:?}");
        successes.set(successes.get() + u32::from(progress == Progress::Succeeded));
        Ok(())
    };
    runner(1000).run(&works(), check).unwrap();
    assert!(successes.get() > 40, "only {} successes were simulated", successes.get());
}

#[test]
fn every_command_tells_the_same_story() {
    let check = |works: Vec<Work>| {
        let desk = Desk::new();
        let folders = write_all(&desk, &works, 0);
        let run = |args: &[&str]| Outcome::of(desk.command(args).args(&folders).arg("--json"));
        let (status, wait, holds) = (run(&["status"]).json(), run(&["wait", "--timeout", "0s"]), run(&["holds"]));
        for field in ["jobs", "states", "work", "groups", "progress", "findings"] {
            prop_assert_eq!(&wait.json()[field], &status[field], "{}", field);
        }
        prop_assert_eq!(wait.status == 0, status["progress"] == "succeeded");
        prop_assert!(wait.status != 0 || works.iter().all(Work::is_success));
        prop_assert_eq!(&holds.json()["held"], &status["states"]["held"]);
        prop_assert_eq!(holds.status == 1, status["states"]["held"] != 0);
        let is_a_hold = |finding: &&Value| !finding["action"].is_null();
        let holds_of =
            |report: &Value| Vec::from_iter(report["findings"].as_array().unwrap().iter().filter(is_a_hold).cloned());
        prop_assert_eq!(holds_of(&holds.json()), holds_of(&status));
        let rows = run(&["jobs"]).rows();
        for state in ["running", "held", "succeeded", "failed", "removed"] {
            prop_assert_eq!(&status["states"][state], rows.iter().filter(|job| job["state"] == state).count());
        }
        Ok(())
    };
    runner(40).run(&works(), check).unwrap();
}

#[test]
fn a_live_view_equals_a_fresh_read_however_its_logs_are_rewritten() {
    let seen = |inspection: &Inspection| {
        let mut jobs: Vec<_> = inspection.jobs().map(|job| (job.id(), job.state(), job.attempts())).collect();
        jobs.sort();
        (jobs, inspection.counts(), inspection.progress())
    };
    let check = |versions: Vec<Vec<Work>>| {
        let desk = Desk::new();
        let mut watcher = Watcher::new(&[desk.path("")], AskQueue::Never);
        for (minute, works) in versions.into_iter().enumerate() {
            // Logs are written over in place. Files that are no logs would not change under a running workflow.
            // A rotated part would be left over from the version before, so rotation has tests of its own.
            let mut works = works;
            works.retain(|work| !matches!(work.shape, Shape::Map | Shape::SubDag));
            works.retain(|work| !matches!(work.harm, Harm::Rotate(_)));
            write_all(&desk, &works, minute);
            let (fresh, started) = (seen(&Inspection::read(&[desk.path("")], AskQueue::Never)), Instant::now());
            while seen(watcher.inspection()) != fresh && started.elapsed() < Duration::from_secs(20) {
                watcher.poll(Duration::from_millis(50));
            }
            prop_assert_eq!(seen(watcher.inspection()), fresh);
        }
        Ok(())
    };
    runner(8).run(&prop::collection::vec(works(), 4), check).unwrap();
}
