//! A better place, and the commands to move there.

use crate::diagnose::RuleId;
use std::path::{Path, PathBuf};

use super::reach::probe_command;
use super::{Setting, judge};
use crate::diagnose::{Finding, Fix, Severity, shell};
use crate::htmap::Origin;
use crate::schedd::{Policy, Whereabouts};
use crate::storage::{Filesystem, MountTable, Place};

/// A table can have thousands of mounts, one for each user.
const MAX_MOUNTS_TRIED: usize = 16;

/// Whether moving would mend this finding.
pub(crate) fn wants_moving(finding: &Finding) -> bool {
    finding.severity != Severity::Note && finding.rule != RuleId::ProbeFailed
}

/// Folders that may be this user's, the likeliest first.
pub(crate) fn candidates(
    setting: &Setting,
    table: &MountTable,
    user: Option<&str>,
    home: Option<&Path>,
    scratch: Option<&Path>,
) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = setting.site.iter().flat_map(|site| site.places.clone()).collect();
    folders.extend(home.into_iter().chain(scratch).map(Path::to_path_buf));
    if let Some(user) = user.filter(|user| !user.contains('/')) {
        let is_for_users = |point: &Path| {
            ["home", "scratch", "data", "work", "local", "user"]
                .iter()
                .any(|word| point.to_string_lossy().contains(word))
        };
        let mounts = table.mounts().iter().filter(|mount| match mount.filesystem {
            Filesystem::Nfs | Filesystem::Parallel => true,
            Filesystem::Local => is_for_users(&mount.point),
            _ => false,
        });
        let mut points: Vec<&Path> = mounts.map(|mount| mount.point.as_path()).collect();
        points.sort_by_key(|point| (!point.ends_with(user), !is_for_users(point)));
        let own = |point: &Path| if point.ends_with(user) { point.into() } else { point.join(user) };
        folders.extend(points.into_iter().take(MAX_MOUNTS_TRIED).map(own));
        folders.extend(["/scratch", "/var/tmp"].map(|base| Path::new(base).join(user)));
    }
    let name = if setting.htmap.is_some() { "htmap" } else { "condor-logs" };
    folders.into_iter().filter(|folder| folder.is_absolute()).map(|folder| folder.join(name)).collect()
}

/// Ranks the candidates by the same rules, and puts the move to the best among the fixes of the worst finding.
pub(crate) fn relocate<'c>(findings: &mut [Finding], candidates: &'c [Place], setting: &Setting) -> Option<&'c Place> {
    let worst = findings.iter().position(wants_moving)?;
    let is_broken = findings[worst].severity == Severity::Error;
    // The proof and the schedd's rules were for the other folder.
    let general = Setting { proof: None, policy: Policy::default(), ..setting.clone() };
    let flaws = |place: &Place| {
        let is_seen =
            place.filesystem().is_shared() || (setting.schedd == Whereabouts::Local && place.filesystem().is_local());
        let flaws: Vec<Finding> = judge(place, &general).into_iter().filter(wants_moving).collect();
        let is_better = match is_broken {
            true => flaws.iter().all(|flaw| flaw.severity != Severity::Error),
            false => {
                flaws.is_empty()
                    || (findings[worst].rule == RuleId::AfsNeedsToken
                        && flaws.iter().all(|flaw| flaw.rule == RuleId::VolatileFilesystem))
            }
        };
        (is_seen && is_better).then_some(flaws)
    };
    let is_allowed = |place: &Place| {
        setting.site.as_ref().is_none_or(|site| site.allowed.iter().any(|folder| place.real.starts_with(folder)))
    };
    let ranked = candidates.iter().filter_map(|place| Some((place, flaws(place)?)));
    // Where a site names the places that work, no other is advised.
    let has_list = setting.site.as_ref().is_some_and(|site| !site.allowed.is_empty());
    let best = ranked.filter(|(place, _)| !has_list || is_allowed(place)).min_by_key(|(_, flaws)| flaws.len());
    let mut fixes = match &best {
        Some((place, flaws)) => moving_to(place, flaws, setting),
        None if is_broken => vec![way_out(setting)],
        None => Vec::new(),
    };
    // A move comes first where nothing else can mend the finding.
    let is_mendable =
        ![RuleId::ScheddCannotSee, RuleId::SiteRule, RuleId::AfsNeedsToken].contains(&findings[worst].rule);
    let at = if is_mendable { findings[worst].fixes.len() } else { 0 };
    if let Some(first) = fixes.first_mut().filter(|_| at > 0) {
        first.text = first.text.replacen("Move ", "Or move ", 1);
    }
    findings[worst].fixes.splice(at..at, fixes);
    for finding in findings.iter_mut().filter(|finding| finding.fixes.is_empty()) {
        finding.fixes.push(Fix { text: "Moving, as above, mends this too.".into(), command: None });
    }
    best.map(|(place, _)| place)
}

fn moving_to(place: &Place, flaws: &[Finding], setting: &Setting) -> Vec<Fix> {
    let path = place.path.to_string_lossy();
    let fix = |text: String, command: Option<String>| Fix { text, command };
    let what = if setting.htmap.is_some() { "HTMAP_DIR" } else { "the log" };
    let mut text = format!("Move {what} to {path}, on {}.", place.filesystem().description());
    if place.folder.is_none() {
        text += " That goes by the mount table, so it may not be yours to write.";
    }
    text.extend(flaws.iter().map(|flaw| format!(" Mind that there, too: {} ({}).", flaw.summary, flaw.id)));
    let mut fixes = vec![fix(text, shell::command(["mkdir", "-p", &path]))];
    let set = shell::command(["htmap", "set", "HTMAP_DIR", &path]);
    fixes.push(match setting.htmap {
        Some(Origin::File) => fix(
            "You set HTMAP_DIR in ~/.htmaprc, which wins over the variable. Edit that line, which must stay above any [table], or run this, which drops the file's comments.".into(),
            set,
        ),
        Some(Origin::Variable) => fix(
            "You set HTMAP_DIR in the environment. Change it here, and in the file that sets it, such as ~/.bashrc.".into(),
            shell::quote(&path).map(|path| format!("export HTMAP_DIR={path}")),
        ),
        Some(Origin::Default) => fix("Tell HTMap. This writes HTMAP_DIR to ~/.htmaprc.".into(), set),
        None => fix(format!("Submit from there, or put `log = {path}/job.log` in the submit file."), None),
    });
    if setting.htmap.is_some() {
        fixes.push(fix("Then map again: a submitted map keeps its old paths. An `htmap.settings[\"HTMAP_DIR\"]` in your script wins over all this.".into(), None));
    }
    if setting.schedd != Whereabouts::Local {
        fixes.push(fix("The schedd's host likely mounts it too. To be sure:".into(), probe_command(place)));
    }
    fixes
}

fn way_out(setting: &Setting) -> Fix {
    let host =
        if let Whereabouts::Remote(Some(host)) = &setting.schedd { host.as_str() } else { "the schedd's own host" };
    let text = match (&setting.schedd, setting.htmap) {
        (Whereabouts::Local, _) => "No better place was found. Ask the admins where your logs should go.".into(),
        (_, Some(_)) => format!(
            "No folder was found that the schedd shares, and HTMap can't spool. Run HTMap on {host}, or ask the admins for a shared folder."
        ),
        (_, None) => format!(
            "No folder was found that the schedd shares. Submit on {host}, or with `condor_submit -spool`: the log then stays \
             with the schedd, and nothing can follow it, until `condor_transfer_data`."
        ),
    };
    Fix { text, command: None }
}
