//! Adds what the disks say to the findings about jobs and logs.

use std::path::{Path, PathBuf};

use super::doctor::{describe_place, shortages};
use super::finding::Finding;
use super::rule_id::RuleId;
use super::scene::Scene;
use crate::snapshot::Snapshot;
use crate::source::Log;

/// Where a log lives: for a map, its `HTMAP_DIR`.
pub(crate) fn folder_of(snapshot: &Snapshot, log: &Log) -> PathBuf {
    let map = snapshot.map_index(Some(log.source)).map(|index| &snapshot.maps[index].map);
    let dir = map.and_then(|map| map.folder.parent().filter(|maps| maps.ends_with("maps"))?.parent());
    dir.or(log.path.parent()).filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")).into()
}

pub(super) fn add_disk_facts(findings: &mut Vec<Finding>, scene: Scene<'_>) {
    let (snapshot, disk) = (scene.snapshot(), &scene.snapshot().disk);
    for finding in findings.iter_mut() {
        let place = finding.suspect_path.as_ref().and_then(|path| disk.places.get(path));
        // With no folder of that name here, the path is another machine's.
        let Some(place) = place.filter(|place| place.unresponsive || place.is_near()) else { continue };
        let exists = if place.exists { "exists" } else { "does not exist" };
        finding.evidence.push(match finding.rule {
            _ if place.unresponsive => format!("here and now, {} does not answer", place.path.display()),
            RuleId::InputMissing | RuleId::ExecutableMissing => {
                format!("here and now, {} {exists}", place.path.display())
            }
            _ => format!("here and now, {}", describe_place(place)),
        });
    }
    for folder in &disk.folders {
        if scene.logs_in_focus().any(|log| !log.is_stdin() && folder_of(snapshot, log) == *folder) {
            let of_folder = disk.verdicts.get(folder).cloned().or_else(|| disk.places.get(folder).map(shortages));
            // The cause of a missing or cut log goes before it.
            findings.splice(..0, of_folder.into_iter().flatten());
        }
    }
}
