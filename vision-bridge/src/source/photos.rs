//! A folder of photos, each of one piece.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use setsort_proto::node::Problem;

use super::desk::{Desk, Sighting};
use crate::{
    Event,
    camera::{self, Blob, Optics, View},
};

const LOOK_EVERY: Duration = Duration::from_millis(50);
/// A second thing in a photo is a piece, and no speck, from this share of the first's size.
const SECOND_PIECE: f32 = 0.15;

pub fn is_photo(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden && path.extension().is_some_and(|end| ["jpg", "jpeg", "png"].iter().any(|e| end.eq_ignore_ascii_case(e)))
}

fn list(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let entries = folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))?;
    Ok(entries.flatten().map(|entry| entry.path()).filter(|path| is_photo(path)).collect())
}

/// In order of name.
pub fn read_all(folder: &Path, optics: Optics, desk: &Desk) -> Result<()> {
    let photos = list(folder)?;
    ensure!(!photos.is_empty(), "{} holds no JPEG or PNG", folder.display());
    photos.iter().for_each(|path| desk.take_when_free(sighting(path, optics, desk)));
    Ok(())
}

/// Takes each photo that appears from now on, once it has stopped growing.
pub fn watch(folder: &Path, optics: Optics, desk: &Desk) -> Result<()> {
    let (mut known, mut sizes) = (list(folder)?, BTreeMap::new());
    desk.sink.send(Event::Fault(None));
    loop {
        thread::sleep(LOOK_EVERY);
        let photos = list(folder)?;
        known.retain(|path| photos.contains(path));
        sizes.retain(|path, _| photos.contains(path) && !known.contains(path));
        for path in Vec::from_iter(photos.difference(&known).cloned()) {
            let size = fs::metadata(&path).map_or(0, |about| about.len());
            if size > 0 && sizes.insert(path.clone(), size) == Some(size) {
                desk.take(sighting(&path, optics, desk));
                known.insert(path);
            }
        }
    }
}

fn sighting(path: &Path, optics: Optics, desk: &Desk) -> Sighting {
    let unread = Sighting { at: desk.sink.clock.now(), speed: None, is_several: false, views: Vec::new(), color: None };
    let seen = fs::read(path).map_err(Into::into).and_then(|bytes| camera::decode(&bytes));
    let (found, picture) = match seen.and_then(|picture| Ok((optics.look(&picture)?, Arc::new(picture)))) {
        Ok(seen) => seen,
        Err(error) => {
            desk.sink.send(Event::Problem(
                Problem::BadFrame,
                format!("{} counts as an unread piece: {error:#}", path.display()),
            ));
            return unread;
        }
    };
    let Some((blob, color)) = found.first().cloned() else {
        // It may be cropped so closely that no belt shows.
        let blob = Blob { bounds: [0, 0, picture.width(), picture.height()], ..Blob::default() };
        return Sighting { views: vec![View { picture, blob }], ..unread };
    };
    let has_company = found.get(1).is_some_and(|(other, _)| other.area as f32 > SECOND_PIECE * blob.area as f32);
    Sighting {
        is_several: blob.is_several || has_company,
        views: vec![View { picture, blob }],
        color: Some(color),
        ..unread
    }
}
